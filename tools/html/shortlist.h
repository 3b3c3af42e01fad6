/* Keeps the highest-ranked of any number of texts, in bounded memory. A zeroed list is empty. */
#pragma once

#include "common/base/buffer.h"

enum {
    SHORTLIST_MAX_ITEMS = 5000,
    SHORTLIST_MAX_BYTES = 16 << 20
};

struct shortlist_item {
    uint64_t rank;
    uint64_t serial; /* Of equal ranks, the earlier wins. */
    char *text;
    size_t size_bytes;
};

struct shortlist {
    struct shortlist_item *items;
    size_t count;
    size_t size_bytes;
    uint64_t added;
    uint64_t least_rank; /* A text ranked lower can no longer be among the best. */
};

/* Copies `text`, unless it alone is over the limit. False when memory runs out. */
bool shortlist_add(struct shortlist *list, uint64_t rank, struct view text);

/* Puts the highest first, and drops what is over the limits. */
void shortlist_settle(struct shortlist *list);

void shortlist_release(struct shortlist *list);
