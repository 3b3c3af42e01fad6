/* The store's entries with their details, most recently used first. */
#pragma once

#include "common/cache/local/store.h"

struct listing {
    struct store_details *items; /* The caller frees it, after a failure too. */
    size_t count;
};

enum reason listing_read(struct store *store, struct listing *listing);
