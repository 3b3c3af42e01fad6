/* The actions of `jitlens cache`. Each has a file here and a row in the table of cmd_cache.c. */
#pragma once

#include "common/cache/store.h"

struct cache_call {
    const struct config *config;
    struct store *store;
    bool json;
    char **argv; /* The arguments after the action's name, less --json. */
};

/* The result is the exit code. */
int cache_stats(const struct cache_call *call);
int cache_list(const struct cache_call *call);
int cache_verify(const struct cache_call *call);
int cache_trim(const struct cache_call *call);
int cache_clear(const struct cache_call *call);
int cache_export(const struct cache_call *call);
int cache_import(const struct cache_call *call);
