#include "common/base/array.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_CAPACITY = 8
};

static bool is_full(size_t count)
{
    return count == 0 || (count >= FIRST_CAPACITY && (count & (count - 1)) == 0);
}

void *array_push(void *items_address, size_t *count, size_t item_size)
{
    char *items;
    memcpy(&items, items_address, sizeof(items));
    if (is_full(*count)) {
        items = reallocarray(items, *count ? *count * 2 : FIRST_CAPACITY, item_size);
        if (!items)
            return NULL;
        memcpy(items_address, &items, sizeof(items));
    }
    return memset(items + (*count)++ * item_size, 0, item_size);
}
