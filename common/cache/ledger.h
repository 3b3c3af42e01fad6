/* A summary of each shard, all in one small file, so that eviction need not open 256 indexes.
 *
 * A slot is the size of the shard's entries, its oldest recorded use, and a checksum of both and
 * of the slot's number, 64 bits each. The holder of a shard's lock writes its slot. */
#pragma once

#include "common/cache/shard.h"

struct ledger_slot {
    bool is_known; /* Else it was lost or damaged, and is zero. */
    uint64_t size_bytes;
    uint64_t oldest_use_us;
};

struct ledger {
    struct ledger_slot slots[SHARD_COUNT];
};

/* Takes no lock. A ledger that cannot be read knows nothing. */
void ledger_read(const char *root, struct ledger *ledger);

enum reason ledger_write(const struct shard *shard, uint64_t size_bytes, uint64_t oldest_use_us);

void ledger_forget(const char *root);
