#include "tools/snapshot/snapshot.h"

#include <stdlib.h>

void snapshot_open(struct snapshot *snapshot, struct snapshot_id id, const struct config *config,
                   struct store *store)
{
    *snapshot = (struct snapshot){id, format_index_key(id), config, tiers_open(config, store),
                                  .folders = caches_find(config)};
    if (tiers_remote(snapshot->tiers))
        tiers_remote(snapshot->tiers)->retries = true;
}

void snapshot_close(struct snapshot *snapshot)
{
    tiers_close(snapshot->tiers);
    free(snapshot->folders.items);
}

const struct cache_folder *snapshot_folder_of(const struct snapshot *snapshot, const char *cache)
{
    for (size_t i = 0; i < snapshot->folders.count; i++)
        if (snapshot->folders.items[i].cache == cache)
            return &snapshot->folders.items[i];
    return NULL;
}
