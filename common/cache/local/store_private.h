/* What store.c and store_upkeep.c share. */
#pragma once

#include "common/cache/local/counters.h"
#include "common/cache/local/store.h"

struct store {
    const struct config *config;
    struct buffer root;
    struct buffer counters_path;
    atomic_bool trusted;
    atomic_bool has_grown; /* By this process, since it last left the store within its size. */
    atomic_uint passes;
    struct counters counters;
};

static inline bool store_may_write(const struct store *store)
{
    return store->config->mode != MODE_READONLY;
}

/* Whether the folders can be trusted. REASON_NOT_CACHED when there is no store yet. */
enum reason store_check_folders(struct store *store);
