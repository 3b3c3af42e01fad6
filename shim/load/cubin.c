/* A load's PTX as a kind of job for the cache's pipeline. */
#include "shim/load/cubin.h"

#include "common/cache/pipeline.h"
#include "common/compile/nvidia_result.h"
#include "common/compile/ptx_sidecars.h"
#include "shim/engine/engine.h"
#include "shim/load/compatible_cubin.h"
#include "shim/load/load_log.h"
#include "shim/load/relink.h"
#include "shim/watch/exit_hold.h"

struct cubin_job {
    struct job job;
    struct load *load;
    struct buffer options;
    struct ptx_job ptx; /* Its compiler may be NULL: another compiler's cubin can still hit. */
    struct ptx_keys keys;
    bool has_sought_compatible;
};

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

static enum reason make_keys(struct job *job, struct digest *claim_key)
{
    struct cubin_job *self = (struct cubin_job *)job;
    struct load *load = self->load;
    if (load->gpu->switches.alters_compiles)
        return REASON_DRIVER_SWITCH;
    enum reason reason = request_is_library(load->request) ? check_library(load) : REASON_NONE;
    if (!reason)
        reason = jit_options_spell(&load->request->options, load->target.sm, &self->options);
    if (reason)
        return reason;

    self->ptx = (struct ptx_job){
        .compiler = (plan_is_too_new(&load->plan) ? compatible_ptxas : gpu_compiler)(load->gpu),
        .entry = load->plan.decisive->selection.entry,
        .sm = load->target.sm,
        .options = buffer_string(&self->options),
        .verbose = jit_options_want_verbose_log(&load->request->options)};
    if (!load->plan.needs_link) {
        reason = ptx_job_keys(&self->ptx, &self->keys);
        load->event.has_input = !reason;
        load->event.input = self->keys.input;
    } else {
        reason = self->ptx.compiler ? relink_key(load, &self->ptx, &self->keys.result)
                                    : REASON_COMPILER_UNAVAILABLE;
    }
    *claim_key = self->keys.result;
    return reason;
}

struct view cubin_log(const struct load *load)
{
    bool verbose = jit_options_want_verbose_log(&load->request->options);
    return entry_part(&load->served, verbose ? PTX_PART_VERBOSE_LOG : PTX_PART_LOG);
}

/* With its own cache off the driver always fills the info log, so the entry must then have one. */
static bool is_usable(const struct load *load)
{
    bool needs_log =
        load->gpu->switches.cache_disabled && jit_options_want_log(&load->request->options);
    return entry_part(&load->served, PTX_PART_CUBIN).size && (!needs_log || cubin_log(load).data);
}

static bool find_exact(struct cubin_job *self)
{
    struct load *load = self->load;
    if (!self->ptx.compiler || !pipeline_fetch(&self->job, self->keys.result, &load->served))
        return false;
    if (is_usable(load))
        return true;
    entry_release(&load->served);
    miss_set(&load->event.outcome.miss, MISS_OTHER,
             "the stored result lacks the log that was asked for");
    return false;
}

static bool find(struct job *job)
{
    struct cubin_job *self = (struct cubin_job *)job;
    struct load *load = self->load;
    if (find_exact(self))
        return true;
    if (self->has_sought_compatible || load->plan.needs_link || load->reuse == REUSE_REFUSED)
        return false;
    self->has_sought_compatible = true;
    return compatible_cubin_find(job, load, self->keys.input, is_usable);
}

static enum reason check_compiler(struct job *job)
{
    const struct cubin_job *self = (struct cubin_job *)job;
    const struct load *load = self->load;
    if (self->ptx.compiler)
        return load->plan.needs_link && load->device < 0 ? REASON_NO_CONTEXT : REASON_NONE;
    if (!plan_is_too_new(&load->plan))
        return REASON_COMPILER_UNAVAILABLE;
    return engine.config.ptxas ? REASON_PTXAS_UNUSABLE : REASON_NOTHING_COMPATIBLE;
}

static const struct entry *find_in_nvidia_cache(struct job *job)
{
    struct cubin_job *self = (struct cubin_job *)job;
    struct load *load = self->load;
    self->ptx.label = event_owner_path(&load->event);
    bool found = !load->plan.needs_link && !load->gpu->switches.cache_disabled &&
                 nvidia_result_find(&self->ptx, &load->served);
    return found ? &load->served : NULL;
}

static void announce(struct job *job)
{
    load_log(((struct cubin_job *)job)->load);
}

static void describe(struct job *job, struct miss_request *request)
{
    const struct cubin_job *self = (struct cubin_job *)job;
    if (self->ptx.compiler)
        load_describe(self->load, &self->ptx, request);
}

static const struct job_kind kind = {make_keys, find,    check_compiler, find_in_nvidia_cache,
                                     announce,  describe};

/* `ptxas` is a separate process, so `exit` need not wait for it as it does for the library. */
static enum reason compile(struct load *load, struct ptx_job *ptx)
{
    bool is_program = ptx_compiler_is_program(ptx->compiler);
    /* Open the library before counting claims: ranks that start together claim meanwhile. */
    if (!is_program && gpu_open_compiler(load->gpu) == COMPILER_UNOPENED)
        return REASON_LOADER_BUSY;
    ptx->threads = load->plan.needs_link ? 1 : engine_threads(ptx_job_useful_threads(ptx->entry));
    if (load->plan.needs_link)
        return relink(load, ptx, &load->served);
    if (is_program)
        return ptx_job_compile(ptx, &load->served, NULL);
    if (!exit_hold_begin(ptx_compiler_load(ptx->compiler)))
        return REASON_PROCESS_EXITING;
    enum reason reason = ptx_job_compile(ptx, &load->served, NULL);
    exit_hold_end();
    return reason;
}

void cubin_note_possible_rescue(struct load *load)
{
    struct cubin_job self = {{&kind, engine.tiers, .outcome = &load->event.outcome}, .load = load};
    if (engine.config.mode != MODE_OBSERVE && !make_keys(&self.job, &(struct digest){{0}}))
        compatible_cubin_find(&self.job, load, self.keys.input, is_usable);
    buffer_release(&self.options);
}

bool cubin_obtain(struct load *load)
{
    struct outcome *outcome = &load->event.outcome;
    /* The driver cannot compile PTX that is too new for it, so a bypass would fail the load. */
    struct cubin_job self = {
        {&kind, engine.tiers, outcome, .must_compile = plan_is_too_new(&load->plan)}, .load = load};
    if (pipeline_begin(&self.job) == JOB_COMPILE) {
        enum reason failure = compile(load, &self.ptx);
        load->threads = failure ? 0 : ptx_job_threads(&self.ptx);
        pipeline_end(&self.job, self.keys.result, &load->served, failure);
    }
    bool has_cubin = outcome->use != CACHE_BYPASS;
    if (has_cubin && !load->plan.needs_link)
        ptx_sidecars_update(engine.tiers, &self.ptx, &self.keys, &load->served, outcome);
    buffer_release(&self.options);
    return has_cubin;
}
