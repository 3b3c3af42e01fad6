/* Fixed and growing arrays. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define ARRAY_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Appends a zeroed element to the heap array `items`, of `count` elements, and gives its address,
 * or NULL with the array unchanged when memory runs out. The capacity follows from the count, so
 * the array must start as NULL and grow only through this macro. It may shrink freely. */
#define ARRAY_PUSH(items, count) \
    ((__typeof__(items))array_push((void *)&(items), &(count), sizeof(__typeof__(*(items)))))

void *array_push(void *items_address, size_t *count, size_t item_size);
