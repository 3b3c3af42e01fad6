/* Finds what crashes, damage and other programs left in a store, and mends it. */
#pragma once

#include "common/cache/shard.h"

/* Makes the shard's index agree with its files, and removes an old copy of a damaged one. */
enum reason sweep_shard(const struct shard *shard, unsigned wait_ms, struct store_health *health);

/* Removes the files of dead writers, and old copies of damaged files. */
void sweep_root(const char *root, struct store_health *health);

/* Counts a damaged table, and with `may_write` sets it aside. */
enum reason sweep_check_table(const char *path, bool may_write, struct store_health *health);

/* Reads the shard's index and every entry. With `may_write` it sets aside what is damaged, and
 * sweeps. */
enum reason sweep_verify_shard(const struct shard *shard, bool may_write,
                               struct store_health *health);
