/* Finds what crashes, damage and other programs left in a store, and mends it. */
#pragma once

#include "common/cache/local/shard.h"

/* Makes the shard's index agree with its files, and removes an old copy of a damaged one. */
enum reason sweep_shard(const struct shard *shard, unsigned wait_ms, struct store_health *health);

/* Removes the files of dead writers, and old copies of damaged files. */
void sweep_root(const char *root, struct store_health *health);

/* For when space is short: removes the files of dead writers, and damaged files of any age. */
void sweep_leftovers(const char *root);

/* Counts an LMDB file if it is damaged, and with `may_write` sets it aside. */
enum reason sweep_check_lmdb_file(const char *path, bool may_write, struct store_health *health);

/* Reads the index and every entry. With `may_write` it also sets damage aside, and sweeps. */
enum reason sweep_verify_shard(const struct shard *shard, bool may_write,
                               struct store_health *health);
