/* Sorting arrays. */
#pragma once

#include "common/base/array.h"

#include <stdint.h>
#include <stdlib.h>

/* qsort, for an array that may be NULL while it is empty. */
#define SORT(items, count, compare) \
    ((count) ? qsort(items, count, sizeof(*(items)), compare) : (void)0)

/* The result of a comparison function, from pairs such as {a->size, b->size}. The first pair that
 * differs decides, in ascending order. Swap a pair's members for descending order. */
#define SORT_ORDER(...)                            \
    sort_order((const uint64_t[][2]){__VA_ARGS__}, \
               ARRAY_COUNT(((const uint64_t[][2]){__VA_ARGS__})))

static inline int sort_order(const uint64_t pairs[][2], size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (pairs[i][0] != pairs[i][1])
            return pairs[i][0] < pairs[i][1] ? -1 : 1;
    return 0;
}
