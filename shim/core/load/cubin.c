#include "shim/core/load/cubin.h"

#include "common/compile/ptx_traces.h"
#include "shim/core/cache.h"
#include "shim/core/engine.h"
#include "shim/core/load/load_log.h"
#include "shim/core/load/load_miss.h"
#include "shim/core/load/relink.h"
#include "shim/core/load/reuse.h"
#include "shim/core/load/unstored.h"
#include "shim/real/exit_hold.h"

static enum reason check_library(const struct load *load)
{
    const struct request *request = load->request;
    if (load->gpu->devices_differ)
        return REASON_MIXED_DEVICES;
    if (request->library_option_count && !request->library_option_names)
        return REASON_UNKNOWN_OPTION;
    for (unsigned i = 0; i < request->library_option_count; i++)
        if (request->library_option_names[i] > CU_LIBRARY_BINARY_IS_PRESERVED)
            return REASON_UNKNOWN_OPTION;
    return REASON_NONE;
}

/* The job may have no compiler: another's cubin can still serve. */
static enum reason prepare(struct load *load, struct buffer *options, struct ptx_job *job,
                           struct ptx_keys *keys)
{
    if (load->gpu->switches.alters_compiles)
        return REASON_DRIVER_SWITCH;
    enum reason reason = request_is_library(load->request) ? check_library(load) : REASON_NONE;
    if (!reason)
        reason = jit_options_spell(&load->request->options, load->target.sm, options);
    if (reason)
        return reason;

    *job = (struct ptx_job){
        .compiler = (plan_is_too_new(&load->plan) ? reuse_ptxas : gpu_compiler)(load->gpu),
        .entry = load->plan.decisive->selection.entry,
        .sm = load->target.sm,
        .options = buffer_string(options),
        .verbose = jit_options_want_verbose_log(&load->request->options)};
    if (load->plan.needs_link)
        return job->compiler ? relink_key(load, job, &keys->result) : REASON_COMPILER_UNAVAILABLE;
    reason = ptx_job_keys(job, keys);
    load->event.has_input = !reason;
    load->event.input = keys->input;
    return reason;
}

struct view cubin_log(const struct load *load)
{
    bool verbose = jit_options_want_verbose_log(&load->request->options);
    return entry_part(&load->served, verbose ? PTX_PART_VERBOSE_LOG : PTX_PART_LOG);
}

/* With the driver's cache off, a caller always gets a log, so an entry must have the right one. */
static bool suits(const struct load *load)
{
    bool needs_log =
        load->gpu->switches.cache_disabled && jit_options_want_log(&load->request->options);
    return entry_part(&load->served, PTX_PART_CUBIN).size && (!needs_log || cubin_log(load).data);
}

static bool find_exact(struct load *load, struct digest key)
{
    if (!cache_find(&load->event, key, &load->served))
        return false;
    if (suits(load))
        return true;
    entry_release(&load->served);
    load->event.cache = CACHE_MISS;
    miss_set(&load->event, MISS_OTHER, "the stored result lacks the log that was asked for");
    return false;
}

static bool find(struct load *load, const struct ptx_job *job, const struct ptx_keys *keys)
{
    bool may_reuse = !load->plan.needs_link && load->reuse != REUSE_REFUSED;
    return (job->compiler && find_exact(load, keys->result)) ||
           (may_reuse && reuse_find(load, keys->input, suits));
}

static enum reason compile(struct load *load, struct ptx_job *job)
{
    /* This takes a moment, in which ranks that start together have all made their claims. */
    void *library = ptx_compiler_load(job->compiler);
    job->threads = engine_threads(ptx_job_useful_threads(job->entry));
    load->threads = ptx_job_threads(job);
    if (load->plan.needs_link)
        return relink(load, job, &load->served);
    /* An exit cannot harm a ptxas, and the driver could not take over its rescue. */
    if (job->compiler->is_program)
        return ptx_job_compile(job, &load->served, NULL);
    if (!exit_hold_begin(library))
        return REASON_PROCESS_EXITING;
    enum reason reason = ptx_job_compile(job, &load->served, NULL);
    exit_hold_end();
    return reason;
}

static enum reason compile_and_keep(struct load *load, struct ptx_job *job, struct digest key)
{
    enum reason reason = plan_is_too_new(&load->plan) ? REASON_NONE : unstored_check(key);
    if (!reason)
        reason = compile(load, job);
    if (reason)
        return reason;
    cache_keep(&load->event, key, &load->served);
    if (!load->event.is_stored)
        unstored_note(key, &load->served);
    return REASON_NONE;
}

static enum reason make(struct load *load, struct ptx_job *job, const struct ptx_keys *keys)
{
    if (load->plan.needs_link && load->device < 0)
        return REASON_NO_CONTEXT;
    if (!cache_wants_result(&load->event)) {
        /* No cache of the driver's could take over a rescue. */
        if (!plan_is_too_new(&load->plan))
            return load->event.reason;
        load->event.cache = CACHE_MISS;
    }
    load_log(load);
    job->label = event_owner_path(&load->event);
    struct claim claim = {.key = keys->result};
    if (engine.config.mode == MODE_CACHE)
        cache_claim(&load->event, &claim);
    enum reason reason =
        find_exact(load, keys->result) ? REASON_NONE : compile_and_keep(load, job, keys->result);
    claim_release(&claim);
    return reason;
}

static void keep_traces(const struct load *load, const struct ptx_job *job,
                        const struct ptx_keys *keys)
{
    const struct event *event = &load->event;
    if (engine.config.mode != MODE_CACHE || (event->cache == CACHE_HIT && event->tier == TIER_SEED))
        return;
    bool is_complete = ptx_traces_touch(engine.tiers, keys);
    bool is_own_hit = event->cache == CACHE_HIT && load->reuse != REUSE_COMPATIBLE;
    if (event->is_stored || (is_own_hit && (!is_complete || event->tier == TIER_REMOTE)))
        ptx_traces_keep(engine.tiers, job, keys, &load->served);
}

static enum reason explain_no_compiler(const struct load *load)
{
    if (!plan_is_too_new(&load->plan))
        return REASON_COMPILER_UNAVAILABLE;
    return engine.config.ptxas ? REASON_PTXAS_UNUSABLE : REASON_NOTHING_COMPATIBLE;
}

void cubin_note_unasked(struct load *load)
{
    struct buffer options = {0};
    struct ptx_job job;
    struct ptx_keys keys = {0};
    if (engine.config.mode != MODE_OBSERVE && !prepare(load, &options, &job, &keys))
        reuse_find(load, keys.input, suits);
    buffer_release(&options);
}

bool cubin_obtain(struct load *load)
{
    if (!cache_is_on(&load->event))
        return false;
    struct buffer options = {0};
    struct ptx_job job;
    struct ptx_keys keys = {0};
    enum reason reason = prepare(load, &options, &job, &keys);
    if (!reason && !find(load, &job, &keys)) {
        reason = job.compiler ? make(load, &job, &keys) : explain_no_compiler(load);
        if (job.compiler && load->event.cache != CACHE_HIT)
            load_explain_miss(load, &job);
    }
    if (!reason && !load->plan.needs_link)
        keep_traces(load, &job, &keys);
    buffer_release(&options);
    if (reason)
        event_bypass(&load->event, reason);
    return !reason;
}
