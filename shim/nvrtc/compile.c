/* The handler of nvrtcCompileProgram: serves the compile, or makes the real call. */
#include "shim/nvrtc/compile.h"

#include "common/base/clock.h"
#include "shim/engine/engine.h"
#include "shim/nvrtc/job_log.h"
#include "shim/watch/file_trace.h"

/* Makes the real call, and records its dependencies in `trace` unless that is NULL. */
static nvrtcResult compile(struct nvrtc_job *job, struct trace *trace)
{
    const struct call *call = job->event.call;
    if (!job->event.was_pending)
        nvrtc_job_log(job);
    uint64_t start_ns = clock_monotonic_ns();
    if (trace)
        file_trace_begin(call->real, trace);
    nvrtcResult result =
        CALL_REAL(call, nvrtcCompileProgram)(job->handle, job->option_count, job->options);
    if (trace)
        file_trace_end();
    job->compile_ns = clock_monotonic_ns() - start_ns;

    if (job->program && !nvrtc_program_was_served(job->program))
        job->program->state = PROGRAM_COMPILED;
    else if (job->program && result != NVRTC_ERROR_INVALID_INPUT) /* That error changes nothing. */
        job->program->state = PROGRAM_RECOMPILED;
    return result;
}

static nvrtcResult compile_and_store(struct nvrtc_job *job)
{
    struct trace trace = nvrtc_job_trace(job);
    if (!nvrtc_library_hold_builtins(job->library))
        trace_refuse(&trace, REASON_UNKNOWN_COMPILER);
    nvrtcResult result = compile(job, trace.unusable ? NULL : &trace);
    if (result == NVRTC_SUCCESS)
        nvrtc_job_store(job, &trace);
    else
        pipeline_end(&job->job, (struct digest){{0}}, NULL, REASON_COMPILE_FAILED);
    trace_release(&trace);
    return result;
}

static void finish(struct nvrtc_job *job, nvrtcResult result)
{
    if (job->compile_ns) /* The report counts the time of a bypass too. */
        job->event.outcome.compile_ns = job->compile_ns;
    event_finish(&job->event, (int)result);
    nvrtc_job_log(job);
    nvrtc_keys_release(&job->keys);
}

nvrtcResult engine_nvrtcCompileProgram(const struct call *call, nvrtcProgram handle, int count,
                                       const char *const *options)
{
    struct nvrtc_job job = {.handle = handle, .option_count = count, .options = options};
    event_begin(&job.event, LOG_COMPILE, call);
    job.job = (struct job){&nvrtc_job_kind, engine.tiers, .outcome = &job.event.outcome};
    job.library = nvrtc_library_of(call->real);
    job.program = nvrtc_program_find(handle);

    nvrtcResult result = NVRTC_SUCCESS;
    enum job_next next = pipeline_begin(&job.job);
    if (next == JOB_SERVED) {
        job.program->state = PROGRAM_SERVED;
        nvrtc_job_keep_input(&job, &job.program->served.entry);
    } else if (next == JOB_COMPILE) {
        result = compile_and_store(&job);
    } else if ((result = compile(&job, NULL)) != NVRTC_SUCCESS) {
        outcome_bypass(&job.event.outcome, REASON_COMPILE_FAILED);
    }
    finish(&job, result);
    return result;
}

/* Compiles a served program. Its headers may have changed since, so the code is compared. */
static void catch_up(const struct call *asking, nvrtcProgram handle, struct nvrtc_program *program,
                     enum reason why)
{
    const struct nvrtc_request *request = &program->request;
    struct nvrtc_job job = {.library = nvrtc_library_of(asking->real),
                            .program = program,
                            .handle = handle,
                            .option_count = (int)request->options.count,
                            .options = (const char *const *)request->options.items};
    if (!job.library) {
        program->state = PROGRAM_DIVERGED;
        return;
    }
    struct call call = {(void *)job.library->compile, asking->caller, "nvrtcCompileProgram"};
    event_begin(&job.event, LOG_COMPILE, &call);
    outcome_bypass(&job.event.outcome, why);
    nvrtcResult result = compile(&job, NULL);
    struct nvrtc_result real = {.is_cubin_only = program->is_opaque};
    bool is_same = result == NVRTC_SUCCESS &&
                   nvrtc_result_fetch(&real, job.library, handle, &request->expressions) &&
                   nvrtc_result_has_same_code(&real, &program->served);
    nvrtc_result_release(&real);
    program->state = is_same ? PROGRAM_CAUGHT_UP : PROGRAM_DIVERGED;
    if (!is_same)
        outcome_bypass(&job.event.outcome, REASON_HEADER_UNSTABLE);
    finish(&job, result);
}

bool nvrtc_compile_for_real(const struct call *asking, nvrtcProgram handle, enum reason why)
{
    struct nvrtc_program *program = nvrtc_program_find(handle);
    if (program && program->state == PROGRAM_SERVED)
        catch_up(asking, handle, program, why);
    return !program || program->state != PROGRAM_DIVERGED;
}

uintptr_t engine_nvrtcUnknown(const struct call *call, void *a, void *b, void *c, void *d, void *e,
                              void *f, void *g, void *h, void *i, void *j)
{
    if (!nvrtc_compile_for_real(call, a, REASON_UNKNOWN_FUNCTION))
        return NVRTC_ERROR_INTERNAL_ERROR;
    return CALL_REAL(call, nvrtcUnknown)(a, b, c, d, e, f, g, h, i, j);
}
