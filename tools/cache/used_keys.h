/* The keys of the entries that a run was served from or made, as its logs tell. */
#pragma once

#include "common/base/digest.h"

struct key_list {
    struct digest *items; /* Sorted, each once. */
    size_t count;
};

struct used_keys {
    struct key_list entries; /* Results, and the bookkeeping that leads to them. */
    struct key_list inputs;  /* Which need not have been kept. */
};

void used_keys_release(struct used_keys *keys);

/* Reads the logs at `path`: those of `run` unless it is NULL, else of the last run or of all. Gives
 * an exit code, after a message. */
int used_keys_read(struct used_keys *keys, const char *path, const char *run, bool last_run);
