/* The store's statistics. A process counts in memory, then adds to totals in an LMDB file. */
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
    COUNTER_REASONS, /* Add an enum reason to get its counter. */
    COUNTER_COUNT = COUNTER_REASONS + REASON_COUNT
};

/* The counts that are not written yet. A forked child starts from zero. */
struct counters {
    atomic_uint generation;
    _Atomic uint64_t pending[COUNTER_COUNT];
};

void counters_init(struct counters *counters);
void counters_add(struct counters *counters, enum counter counter, uint64_t amount);
bool counters_are_pending(struct counters *counters);

/* What cannot be written stays pending. */
enum reason counters_flush(struct counters *counters, const char *path, unsigned wait_ms);

/* For a process that exits while another holds the file's lock. Each pending count becomes an empty
 * file, PATH.late/NAME.AMOUNT.UNIQUE. Readers add those in, and the next flush absorbs them. */
void counters_leave_behind(struct counters *counters, const char *path);

/* A file that is absent or damaged reads as zeros. */
enum reason counters_read(const char *path, uint64_t totals[COUNTER_COUNT]);

enum reason counters_clear(const char *path, unsigned wait_ms);
