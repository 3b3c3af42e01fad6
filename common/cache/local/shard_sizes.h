/* The size and the oldest use of every shard, in one small file named "ledger", so that eviction
 * need not open 256 indexes. Each shard has a slot of three 64-bit numbers: its size on disk, its
 * oldest use, and a checksum that also covers the shard's number. Its lock's holder writes it. */
#pragma once

#include "common/cache/local/shard.h"

struct shard_size {
    bool is_known; /* False if the slot was lost or damaged. The rest is then zero. */
    uint64_t size_bytes;
    uint64_t oldest_use_us;
};

struct shard_sizes {
    struct shard_size slots[SHARD_COUNT];
};

/* Takes no lock. If the file cannot be read, every size is unknown. */
void shard_sizes_read(const char *root, struct shard_sizes *sizes);

enum reason shard_sizes_write(const struct shard *shard, uint64_t size_bytes,
                              uint64_t oldest_use_us);

void shard_sizes_forget(const char *root);
