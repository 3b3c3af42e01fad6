/* Keeps the store within its size, least recently used first. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether the ledger knows of more than `limit_bytes`. Reads one small file. */
bool evict_is_due(const char *root, uint64_t limit_bytes);

/* Removes entries until at most `limit_bytes` remain, or `budget_ms` has passed. Each step is one
 * short change of one shard, so any number of passes and readers may run at once. A shard that is
 * busy is left out. False if work may remain. */
bool evict_pass(const char *root, uint64_t limit_bytes, unsigned budget_ms);
