#include "common/cache/outcome.h"

void outcome_bypass(struct outcome *outcome, enum reason reason)
{
    outcome->use = CACHE_BYPASS;
    outcome->bypass = reason;
    outcome->compile_ns = 0;
}

void outcome_miss(struct outcome *outcome)
{
    outcome->use = CACHE_MISS;
    outcome->compile_ns = 0;
}

enum reason outcome_reason(const struct outcome *outcome)
{
    if (outcome->use == CACHE_BYPASS)
        return outcome->bypass;
    /* A hit in NVIDIA's cache comes after all our tiers have failed, and must not hide why. */
    if (outcome->store_fault || (outcome->use == CACHE_HIT && outcome->tier != TIER_NVIDIA))
        return outcome->store_fault;
    return outcome->lookup_fault;
}

bool outcome_missed(const struct outcome *outcome)
{
    return outcome->use == CACHE_MISS || outcome_reason(outcome) == REASON_READONLY_MODE;
}

static void record_miss(const struct outcome *outcome, struct record *record)
{
    const struct miss *miss = &outcome->miss;
    record_string(record, LOG_FIELD(source), miss->source[0] ? miss->source : NULL);
    if (!miss->cause || !outcome_missed(outcome))
        return;
    record_begin_object(record, LOG_FIELD(miss));
    record_string(record, LOG_FIELD(cause), miss_cause_name(miss->cause));
    record_string(record, LOG_FIELD(detail), miss->detail[0] ? miss->detail : NULL);
    record_end_object(record);
}

static void record_duration(struct record *record, const char *field, uint64_t duration_ns)
{
    if (duration_ns)
        record_number(record, field, duration_ns);
}

void outcome_record(const struct outcome *outcome, struct record *record)
{
    record_string(record, LOG_FIELD(cache), cache_use_names[outcome->use]);
    if (outcome->use == CACHE_HIT)
        record_string(record, LOG_FIELD(tier), tier_name(outcome->tier));
    if (outcome->use == CACHE_MISS || outcome->is_stored)
        record_bool(record, LOG_FIELD(stored), outcome->is_stored);
    record_string(record, LOG_FIELD(reason), reason_name(outcome_reason(outcome)));
    if (outcome->has_key)
        record_string(record, LOG_FIELD(key), digest_to_text(outcome->key).text);
    record_duration(record, LOG_FIELD(compile_ns), outcome->compile_ns);
    record_duration(record, LOG_FIELD(waited_ns), outcome->waited_ns);
    record_duration(record, LOG_FIELD(remote_ns), outcome->remote_ns);
    record_miss(outcome, record);
}

void outcome_count(const struct outcome *outcome, struct tiers *tiers, uint64_t elapsed_ns)
{
    struct store *store = tiers_store(tiers);
    uint64_t saved_ns = outcome->compile_ns > elapsed_ns ? outcome->compile_ns - elapsed_ns : 0;
    if (outcome->use == CACHE_HIT) {
        store_count(store, STORE_HIT, saved_ns);
    } else if (outcome->use != CACHE_NONE && tiers_config(tiers)->mode == MODE_CACHE) {
        store_count(store, outcome->use == CACHE_MISS ? STORE_MISS : STORE_BYPASS, 0);
        store_count_reason(store, outcome_reason(outcome));
        store_evict(store);
    }
}
