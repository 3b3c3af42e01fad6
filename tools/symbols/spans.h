/* Address ranges, each with a value, for look-up by address. A zeroed set is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct span {
    uint64_t start, end;
    uint64_t value;
};

struct spans {
    struct span *items;
    size_t count;
};

void spans_release(struct spans *spans);

/* Ignores an empty range, and one at 0, where linkers put the code that they discard. */
void spans_add(struct spans *spans, struct span span);

/* Call it between the last addition and the first look-up. */
void spans_sort(struct spans *spans);

/* The range that covers `address`, of several the one that starts last; or NULL. */
const struct span *spans_find(const struct spans *spans, uint64_t address);
