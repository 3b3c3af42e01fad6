/* Restores and saves a snapshot of the frameworks' cache folders. docs/snapshots.md has the rules,
 * index.h what a snapshot consists of, and format.h its entries. */
#pragma once

#include "common/cache/tiers.h"
#include "tools/snapshot/caches.h"
#include "tools/snapshot/format.h"
#include "tools/snapshot/result.h"

struct snapshot {
    struct snapshot_id id;
    struct digest key;
    const struct config *config;
    struct tiers *tiers;
    struct cache_folders folders;
    bool checks_remote;    /* A save also sends again each pack that the remote has lost. */
    bool came_from_remote; /* The restore found it only there, and so has just read its packs. */
};

/* Touches no entry. Borrows all three. */
void snapshot_open(struct snapshot *snapshot, struct snapshot_id id, const struct config *config,
                   struct store *store);
void snapshot_close(struct snapshot *snapshot);

/* Adds the files that the caches lack. Each cache gets all of them, or none. */
struct snapshot_result snapshot_restore(struct snapshot *snapshot);

/* Adds what is new in the caches to the snapshot, in the local store and on a writable remote. */
struct snapshot_result snapshot_save(struct snapshot *snapshot);

/* Where a cache lies here, or NULL. */
const struct cache_folder *snapshot_folder_of(const struct snapshot *snapshot, const char *cache);
