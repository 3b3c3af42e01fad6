#include "tools/report/keyed_rows.h"

#include "common/base/array.h"

#include <stdlib.h>

void *keyed_rows_get(struct keyed_rows *table, struct view key, size_t row_bytes,
                     struct reading *reading)
{
    uint32_t number = intern_add(&table->keys, key);
    if (number == table->count + 1)
        array_push((void *)&table->rows, &table->count, row_bytes);
    if (number && number <= table->count)
        return (char *)table->rows + (number - 1) * row_bytes;
    reading->out_of_memory = true;
    return NULL;
}

void keyed_rows_release(struct keyed_rows *table)
{
    intern_release(&table->keys);
    free(table->rows);
}
