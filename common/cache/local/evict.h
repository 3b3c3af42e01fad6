/* Removes the least recently used entries when the store is over its limit or its disk is full.
 * Sizes are what du counts. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What the store takes on disk apart from its shards. */
uint64_t evict_overhead_bytes(const char *root);

/* Whether the recorded shard sizes add up to more than `limit_bytes`. Reads one small file. */
bool evict_is_due(const char *root, uint64_t limit_bytes);

/* Removes entries until at most `limit_bytes` remain, or `budget_ms` has passed. Each step is one
 * short change of one shard, so any number of passes and readers may run at once. A shard that is
 * busy is left out. False if work may remain. */
bool evict_pass(const char *root, uint64_t limit_bytes, unsigned budget_ms);

/* For a full disk: frees `wanted_bytes`, or as much as the store holds. False, with no entry
 * evicted, if the store is empty or if emptying it would still leave less than that free. */
bool evict_for_room(const char *root, uint64_t wanted_bytes, unsigned budget_ms);
