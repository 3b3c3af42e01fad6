/* The driver's own cache of compiled PTX, as this process would find it. Safe in a host. */
#pragma once

#include "common/host/filesystem.h"

#include <sys/stat.h>

#define NVIDIA_CACHE_DEFAULT_BYTES (UINT64_C(1) << 30)
#define NVIDIA_CACHE_MAX_BYTES (UINT64_C(4) << 30)

struct nvidia_cache {
    char *path; /* Absolute; NULL if neither CUDA_CACHE_PATH nor HOME gives one. */
    bool is_disabled;
    bool is_writable; /* Or does not exist and can be made. */
    uint64_t limit_bytes;
    uint64_t used_bytes;          /* 0 until measured. */
    struct filesystem filesystem; /* Zeroed if unknown. */
};

/* Reads the environment, and makes nothing. Leaves the folder of a disabled cache untouched. */
void nvidia_cache_find(struct nvidia_cache *cache);
void nvidia_cache_release(struct nvidia_cache *cache);

/* Gets one regular file of the cache, by its name in an open folder. */
typedef void nvidia_cache_visitor(int folder, const char *name, const struct stat *status,
                                  void *context);

/* Visits the cache's files. False if `budget_ns` ran out first. */
bool nvidia_cache_walk(const struct nvidia_cache *cache, uint64_t budget_ns,
                       nvidia_cache_visitor *visit, void *context);

/* Sets `used_bytes`. False if `budget_ns` ran out first, which leaves a lower bound. */
bool nvidia_cache_measure(struct nvidia_cache *cache, uint64_t budget_ns);

/* Whether new code is likely to push out old. */
bool nvidia_cache_is_full(const struct nvidia_cache *cache);
