/* Keeps the highest-ranked of any number of texts, in bounded memory. A zeroed list is empty. */
#pragma once

#include "common/base/buffer.h"

enum {
    TOP_N_MAX_ITEMS = 5000,
    TOP_N_MAX_BYTES = 16 << 20
};

struct top_n_item {
    uint64_t rank;
    uint64_t serial; /* Of equal ranks, the earlier wins. */
    char *text;
    size_t size_bytes;
};

struct top_n {
    struct top_n_item *items;
    size_t count;
    size_t size_bytes;
    uint64_t added;
    uint64_t least_rank; /* A text ranked lower can no longer be among the best. */
};

/* Copies `text`, unless it alone is over the limit. */
void top_n_add(struct top_n *list, uint64_t rank, struct view text);

/* Puts the highest first, and drops what is over the limits. */
void top_n_settle(struct top_n *list);

void top_n_release(struct top_n *list);
