/* The keys of the entries that a run was served from or made, as its logs tell. */
#pragma once

#include "common/base/digest.h"
#include "tools/logs/process_log.h"

struct key_list {
    struct digest *items;
    size_t count;
};

struct used_keys {
    struct key_list entries;   /* Results, and the bookkeeping that leads to them. */
    struct key_list inputs;    /* Of the compiles' inputs, which the store may not have kept. */
    struct key_list snapshots; /* Of the indexes of the snapshots that it restored or saved. */
};

/* Adds the keys of one event, unsorted. */
void used_keys_add(struct used_keys *keys, const struct event *event);

void used_keys_release(struct used_keys *keys);

/* Reads the logs at `path`: those of `run` unless it is NULL, else of the latest run or of all
 * runs. The keys come out sorted, each once. Gives an exit code, after a message. */
int used_keys_read(struct used_keys *keys, const char *path, const char *run, bool last_run);
