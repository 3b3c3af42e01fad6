/* The store's statistics: gathered in memory, and added to a table of names and 64-bit totals. */
#pragma once

#include "common/base/reason.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum counter {
    COUNTER_HITS,
    COUNTER_MISSES,
    COUNTER_SAVED_NS,
    COUNTER_BYPASSES,
    COUNTER_REASONS, /* The first of one for each enum reason. */
    COUNTER_COUNT = COUNTER_REASONS + REASON_COUNT
};

/* What is not written yet. A forked child starts from zero. */
struct counters {
    atomic_uint generation;
    _Atomic uint64_t pending[COUNTER_COUNT];
};

void counters_init(struct counters *counters);
void counters_add(struct counters *counters, enum counter counter, uint64_t amount);
bool counters_are_pending(struct counters *counters);

/* What cannot be written stays pending. */
void counters_flush(struct counters *counters, const char *path, unsigned wait_ms);

/* A table that is absent or damaged reads as zeros. */
enum reason counters_read(const char *path, uint64_t totals[COUNTER_COUNT]);

enum reason counters_clear(const char *path, unsigned wait_ms);
