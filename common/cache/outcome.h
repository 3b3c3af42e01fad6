/* What the cache did for one load, compile or link. The pipeline fills it in; the log and the
 * store's statistics are made from it. A zeroed outcome means that there was nothing to compile. */
#pragma once

#include "common/cache/miss.h"
#include "common/cache/tiers.h"
#include "common/log/record.h"

struct outcome {
    enum cache_use use;
    enum tier tier; /* Where a hit was found. */
    bool has_key;
    struct digest key; /* Of the result. */
    bool is_stored;    /* This call wrote the result to the local store. */

    enum reason bypass;       /* Why the work was left to the real compiler. */
    enum reason lookup_fault; /* Such as a missing seed, or a claim's holder that hung. */
    enum reason store_fault;  /* Why the result did not reach the store, or the remote. */
    struct miss miss;

    uint64_t compile_ns; /* On a hit, what the compile took when the entry was made. */
    uint64_t waited_ns;  /* For another thread or process that compiled the same. */
    uint64_t remote_ns;
};

/* Marks a bypass: the work never reached the pipeline, or the driver refused its result. */
void outcome_bypass(struct outcome *outcome, enum reason reason);

/* Marks a miss. It stays one even if a later job with the same outcome finds its entry. */
void outcome_miss(struct outcome *outcome);

/* The one reason that the log gives, or REASON_NONE. */
enum reason outcome_reason(const struct outcome *outcome);

/* True for a miss, and for the bypass that a miss becomes in readonly mode. */
bool outcome_missed(const struct outcome *outcome);

void outcome_record(const struct outcome *outcome, struct record *record);

/* Adds the outcome of a call that took `elapsed_ns` to the statistics, and evicts if need be. */
void outcome_count(const struct outcome *outcome, struct tiers *tiers, uint64_t elapsed_ns);
