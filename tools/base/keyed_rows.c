#include "tools/base/keyed_rows.h"

#include "common/base/array.h"

#include <stdlib.h>

void *keyed_rows_get(struct keyed_rows *table, struct view key, size_t row_bytes)
{
    uint32_t number = intern_add(&table->keys, key);
    if (number > table->count)
        array_push((void *)&table->rows, &table->count, row_bytes);
    return (char *)table->rows + (number - 1) * row_bytes;
}

void keyed_rows_release(struct keyed_rows *table)
{
    intern_release(&table->keys);
    free(table->rows);
}
