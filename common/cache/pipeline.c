#include "common/cache/pipeline.h"

#include "common/base/clock.h"
#include "common/cache/entry/key.h"
#include "common/cache/note.h"

static enum mode mode_of(const struct job *job)
{
    return tiers_config(job->tiers)->mode;
}

static void note_key(struct outcome *outcome, struct digest key)
{
    outcome->has_key = true;
    outcome->key = key;
}

void pipeline_note_found(struct job *job, struct digest key, enum tier tier,
                         const struct entry *entry)
{
    note_key(job->outcome, key);
    job->found_tier = tier;
    job->found_compile_ns = entry->compile_ns;
}

void pipeline_note_fault(struct job *job, enum reason fault)
{
    if (fault && fault != REASON_NOT_CACHED)
        job->outcome->lookup_fault = fault;
    if (fault == REASON_CORRUPT_ENTRY)
        miss_set(&job->outcome->miss, MISS_OTHER, reason_cause(fault));
}

bool pipeline_fetch(struct job *job, struct digest key, struct entry *entry)
{
    enum tier tier = TIER_LOCAL;
    enum reason fault = tiers_get(job->tiers, key, entry, &tier);
    pipeline_note_found(job, key, tier, entry);
    pipeline_note_fault(job, fault);
    return !fault;
}

/* A result that does not fit in the store would be compiled by us in every run, and never reach
 * NVIDIA's cache. So a note keeps its size, and later jobs are a bypass until it would fit. */
static bool oversize_key(const struct job *job, struct digest *digest)
{
    struct key key;
    key_init(&key, "unstored 1");
    key_add(&key, "result", digest_view(&job->claim.key));
    return key_finish(&key, digest);
}

static void note_oversize(const struct job *job, const struct entry *made)
{
    struct digest key;
    uint64_t size_bytes = made->memory.size;
    for (size_t i = 0; !made->memory.size && i < made->part_count; i++)
        size_bytes += made->parts[i].bytes.size;
    if (oversize_key(job, &key))
        note_write(tiers_store(job->tiers), key, "unstored",
                   view_of(&size_bytes, sizeof(size_bytes)));
}

static enum reason check_oversize(const struct job *job)
{
    struct store *store = tiers_store(job->tiers);
    struct digest key;
    struct entry entry = {0};
    uint64_t size_bytes = 0;
    if (!job->must_compile && oversize_key(job, &key))
        size_bytes = view_integer(note_read(store, key, &entry), 0, sizeof(size_bytes));
    entry_release(&entry);
    return size_bytes ? store_make_room(store, size_bytes) : REASON_NONE;
}

static void store(struct job *job, struct digest key, const struct entry *made)
{
    struct outcome *outcome = job->outcome;
    enum reason remote_fault;
    enum reason fault = tiers_put(job->tiers, key, made, &remote_fault);
    note_key(outcome, key);
    outcome->compile_ns = made->compile_ns;
    outcome->is_stored = !fault;
    outcome->store_fault = fault ? fault : remote_fault;
    if (fault)
        note_oversize(job, made);
}

static void explain(struct job *job)
{
    struct outcome *outcome = job->outcome;
    struct miss_request request = {0};
    if (job->kind->describe)
        job->kind->describe(job, &request);
    struct miss_lookup lookup = {.store = tiers_store(job->tiers),
                                 .start_us = job->start_us,
                                 .key = outcome->has_key ? &outcome->key : NULL,
                                 .has_missed = outcome_missed(outcome),
                                 .is_stored = outcome->is_stored};
    miss_explain(&outcome->miss, &request, &lookup);
}

/* The steps of a link share one outcome. If an earlier step was compiled, the link is no hit. */
static enum job_next serve(struct job *job)
{
    struct outcome *outcome = job->outcome;
    claim_release(&job->claim);
    if (outcome->use == CACHE_MISS || outcome->use == CACHE_BYPASS) {
        explain(job);
        return JOB_SERVED;
    }
    outcome->use = CACHE_HIT;
    outcome->tier = job->found_tier;
    outcome->compile_ns = job->found_compile_ns;
    return JOB_SERVED;
}

/* Makes the job a bypass after its look-up found nothing. The log's `reason` then names the bypass,
 * so a fault of the look-up, such as a missing seed, is logged as the cause of the miss. */
static enum job_next pass_on(struct job *job, enum reason reason)
{
    struct outcome *outcome = job->outcome;
    claim_release(&job->claim);
    if (outcome->lookup_fault && !outcome->miss.cause)
        miss_set(&outcome->miss, MISS_OTHER, reason_cause(outcome->lookup_fault));
    outcome_bypass(outcome, reason);
    explain(job);
    return JOB_PASS_ON;
}

/* Returns why we could not compile the job or could not store its result; or REASON_NONE. */
static enum reason check_worth_compiling(struct job *job)
{
    enum reason reason = job->kind->check_compiler ? job->kind->check_compiler(job) : REASON_NONE;
    return reason || job->must_compile ? reason : store_check_writable(tiers_store(job->tiers));
}

static bool take_from_nvidia_cache(struct job *job)
{
    const struct entry *entry =
        job->kind->find_in_nvidia_cache ? job->kind->find_in_nvidia_cache(job) : NULL;
    if (!entry)
        return false;
    pipeline_note_found(job, job->claim.key, TIER_NVIDIA, entry);
    store(job, job->claim.key, entry);
    return true;
}

/* The pending record says "miss". The outcome is then restored, since the wait may end in a hit. */
static void announce(struct job *job)
{
    struct outcome before = *job->outcome;
    outcome_miss(job->outcome);
    if (job->kind->announce)
        job->kind->announce(job);
    *job->outcome = before;
}

static void wait_for_claim(struct job *job)
{
    if (mode_of(job) != MODE_CACHE)
        return;
    claim_take(&job->claim);
    job->outcome->waited_ns += job->claim.waited_ns;
    if (job->claim.holder_was_silent)
        pipeline_note_fault(job, REASON_HOLDER_SILENT);
}

enum job_next pipeline_begin(struct job *job)
{
    job->start_us = clock_unix_us();
    job->claim = (struct claim){
        .tiers = job->tiers, .grace_ns = job->grace_ns, .holder_forks = job->forks_to_compile};
    enum reason reason = mode_of(job) == MODE_OBSERVE ? REASON_OBSERVE_MODE
                                                      : job->kind->make_keys(job, &job->claim.key);
    if (reason) {
        outcome_bypass(job->outcome, reason);
        return JOB_PASS_ON;
    }
    if (job->kind->find(job))
        return serve(job);

    reason = check_worth_compiling(job);
    if (reason)
        return pass_on(job, reason);
    if (take_from_nvidia_cache(job))
        return serve(job);

    announce(job);
    wait_for_claim(job);
    if (job->kind->find(job))
        return serve(job);
    reason = check_oversize(job);
    if (reason)
        return pass_on(job, reason);
    outcome_miss(job->outcome);
    return JOB_COMPILE;
}

void pipeline_end(struct job *job, struct digest key, const struct entry *made, enum reason failure)
{
    job->outcome->is_stored = false;
    if (!failure)
        store(job, key, made);
    else if (reason_is_store_fault(failure))
        job->outcome->store_fault = failure;
    else
        outcome_bypass(job->outcome, failure);
    claim_release(&job->claim);
    explain(job);
}
