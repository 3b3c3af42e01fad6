/* Serves an NVRTC compile, or runs it and keeps the result. */
#include "common/base/clock.h"
#include "common/deps/line_sources.h"
#include "shim/core/cache.h"
#include "shim/core/compiler_state.h"
#include "shim/core/engine.h"
#include "shim/core/nvrtc/folder.h"
#include "shim/core/nvrtc/job.h"
#include "shim/core/nvrtc/symbols.h"
#include "shim/real/file_trace.h"

#include <stdlib.h>

static enum reason check_library_state(const struct nvrtc_job *job)
{
    if (!job->library)
        return REASON_NONE;
    atomic_bool *is_altered = &job->library->is_altered;
    size_t count = job->option_count > 0 ? (size_t)job->option_count : 0;
    compiler_state_check(is_altered, 1, &(const char *){getenv("NVRTC_APPEND_FLAGS")});
    return compiler_state_check(is_altered, count, job->options);
}

/* Makes the keys, or tells why there are none. */
static enum reason prepare(struct nvrtc_job *job)
{
    struct nvrtc_program *program = job->program;
    if (!program)
        return REASON_UNSEEN_PROGRAM;
    if (program->state != PROGRAM_NEW)
        return REASON_COMPILED_BEFORE;
    if (program->bypass)
        return program->bypass;
    /* A linked call that we do not export would find a served program uncompiled. */
    if (nvrtc_users_import(nvrtc_symbol_is_unknown))
        return REASON_UNKNOWN_FUNCTION;
    if (!nvrtc_strings_add(&program->request.options, job->option_count, job->options))
        return REASON_UNKNOWN_OPTION;
    return nvrtc_keys_make(&job->keys, job->library, &program->request);
}

static bool find_result_key(struct nvrtc_job *job, const struct manifest_request *manifest,
                            struct digest *key)
{
    struct manifest_miss miss;
    enum reason reason = manifest_find(engine.tiers, manifest, key, &miss);
    if (job->miss.name)
        free(miss.name);
    else
        job->miss = miss;
    if (reason && reason != REASON_NOT_CACHED)
        job->event.reason = reason;
    return !reason;
}

static const char *digest_under(const struct nvrtc_keys *keys,
                                const struct manifest_request *manifest)
{
    return manifest == &keys->nameless ? keys->digest : NULL;
}

static bool serve_from(struct nvrtc_job *job, const struct manifest_request *manifest)
{
    struct digest key;
    struct entry entry;
    if (!find_result_key(job, manifest, &key) || !cache_find(&job->event, key, &entry))
        return false;
    if (!nvrtc_result_adopt(&job->program->served, &entry, manifest->movable_folder,
                            digest_under(&job->keys, manifest))) {
        nvrtc_result_release(&job->program->served);
        job->event.cache = CACHE_MISS;
        job->event.reason = REASON_CORRUPT_ENTRY;
        return false;
    }
    job->event.reason = REASON_NONE;
    job->manifest = manifest;
    job->program->state = PROGRAM_SERVED;
    nvrtc_job_keep_input(job, &job->program->served.entry);
    return true;
}

static bool serve(struct nvrtc_job *job)
{
    return (job->keys.digest && serve_from(job, &job->keys.nameless)) ||
           (job->keys.folder && serve_from(job, &job->keys.movable)) ||
           serve_from(job, &job->keys.whole_name);
}

/* `trace` may be NULL. */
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
    job->event.compile_ns = clock_monotonic_ns() - start_ns;
    if (result != NVRTC_SUCCESS)
        job->event.reason = REASON_COMPILE_FAILED;
    if (job->program && !nvrtc_program_was_served(job->program))
        job->program->state = PROGRAM_COMPILED;
    else if (job->program && result != NVRTC_ERROR_INVALID_INPUT) /* Which changes nothing. */
        job->program->state = PROGRAM_RECOMPILED;
    return result;
}

static void inspect_file(const char *path, struct view text, void *context)
{
    struct nvrtc_job *job = context;
    if (job->keys.folder && !job->is_tied_to_folder)
        job->is_tied_to_folder = nvrtc_folder_is_used_by_file(job->keys.folder, path, text);
    if (job->keys.digest && !job->is_tied_to_digest)
        job->is_tied_to_digest = view_contains(text, view_of_string(job->keys.digest));
}

static bool scan_text(struct view text, void *context)
{
    struct trace *trace = context;
    trace_scan_text(trace, text);
    return trace->unusable;
}

static const struct manifest_request *choose_manifest(struct nvrtc_job *job,
                                                      const struct nvrtc_result *result)
{
    const struct nvrtc_keys *keys = &job->keys;
    if (keys->folder && !job->is_tied_to_folder)
        job->is_tied_to_folder = nvrtc_result_depends_on(result, keys->folder);
    if (!keys->folder || job->is_tied_to_folder)
        return &keys->whole_name;
    bool can_drop_digest =
        keys->digest && !job->is_tied_to_digest && !nvrtc_result_depends_on(result, keys->digest);
    return can_drop_digest ? &keys->nameless : &keys->movable;
}

static void complete_trace(const struct nvrtc_job *job, const struct manifest_request *manifest,
                           const struct nvrtc_result *result, struct trace *trace)
{
    if (manifest == &job->keys.nameless)
        trace_forget_unread(trace, job->program->request.name);
    /* With `records_paths`, the request's key holds the working folder. */
    if (job->library->resolves_paths && !job->keys.options.records_paths)
        trace_cover_relative_paths(trace);
    if (manifest->mtimes_matter && line_sources_name_a_folder(result->outputs[NVRTC_OUTPUT_CUBIN]))
        trace_refuse(trace, REASON_SPECIAL_FILE);
}

static enum reason keep(struct nvrtc_job *job, struct trace *trace,
                        const struct nvrtc_result *result)
{
    const char *name = job->program->request.name;
    const struct manifest_request *manifest = choose_manifest(job, result);
    complete_trace(job, manifest, result, trace);
    struct digest key;
    enum reason reason = manifest_add(engine.tiers, manifest, trace, &key);
    if (reason)
        return reason;
    job->manifest = manifest;
    struct entry entry = {.kind = "nvrtc",
                          .compiler = job->library->name,
                          .label = name ? basename(name) : "",
                          .compile_ns = job->event.compile_ns};
    nvrtc_result_add_parts(result, manifest->movable_folder, digest_under(&job->keys, manifest),
                           &entry);
    cache_keep(&job->event, key, &entry);
    nvrtc_job_keep_input(job, &entry);
    return REASON_NONE;
}

static enum reason fetch_and_keep(struct nvrtc_job *job, struct trace *trace)
{
    if (job->library->is_altered) /* By another thread, meanwhile. */
        return REASON_LASTING_OPTION;
    const struct nvrtc_request *request = &job->program->request;
    scan_text(view_of_string(getenv("NVRTC_APPEND_FLAGS")), trace);
    nvrtc_request_any_text(request, scan_text, trace);
    struct nvrtc_result result = {0};
    enum reason reason = REASON_UNREADABLE_OUTPUT;
    if (nvrtc_result_fetch(&result, job->library, job->handle, &request->expressions))
        reason = keep(job, trace, &result);
    nvrtc_result_release(&result);
    return reason;
}

static nvrtcResult compile_and_keep(struct nvrtc_job *job)
{
    if (!nvrtc_library_hold_builtins(job->library)) {
        event_bypass(&job->event, REASON_UNKNOWN_COMPILER);
        return compile(job, NULL);
    }
    struct trace trace = {
        .inspect = inspect_file, .context = job, .working_folder = job->keys.working_folder};
    nvrtcResult result = compile(job, &trace);
    enum reason reason = result == NVRTC_SUCCESS ? fetch_and_keep(job, &trace) : REASON_NONE;
    if (reason) {
        job->event.cache = CACHE_BYPASS;
        job->event.reason = reason;
    }
    trace_release(&trace);
    return result;
}

/* Which headers it reads is not known yet, so the claim is on the request. */
static nvrtcResult compile_once(struct nvrtc_job *job)
{
    struct claim claim = {.key =
                              job->keys.folder ? job->keys.movable.key : job->keys.whole_name.key};
    nvrtc_job_log(job);
    cache_claim(&job->event, &claim);
    nvrtcResult result = serve(job) ? NVRTC_SUCCESS : compile_and_keep(job);
    claim_release(&claim);
    return result;
}

static nvrtcResult run(struct nvrtc_job *job)
{
    if (!cache_is_on(&job->event))
        return compile(job, NULL);
    enum reason reason = check_library_state(job);
    if (!reason)
        reason = prepare(job);
    if (reason) {
        event_bypass(&job->event, reason);
        return compile(job, NULL);
    }
    if (serve(job))
        return NVRTC_SUCCESS;
    nvrtcResult result = cache_wants_result(&job->event) ? compile_once(job) : compile(job, NULL);
    if (job->event.cache != CACHE_HIT)
        nvrtc_job_explain_miss(job);
    return result;
}

static void finish(struct nvrtc_job *job, nvrtcResult result)
{
    event_finish(&job->event, (int)result);
    nvrtc_job_log(job);
    nvrtc_keys_release(&job->keys);
    free(job->miss.name);
}

nvrtcResult core_nvrtcCompileProgram(const struct call *call, nvrtcProgram handle, int count,
                                     const char *const *options)
{
    struct nvrtc_job job = {.handle = handle, .option_count = count, .options = options};
    event_begin(&job.event, "compile", call);
    job.library = nvrtc_library_of(call->real);
    job.program = nvrtc_program_find(handle);
    nvrtcResult result = run(&job);
    finish(&job, result);
    return result;
}

/* Really compiles a served program. Its files may have changed since, so the code is compared. */
static void catch_up(const struct call *unknown, nvrtcProgram handle, struct nvrtc_program *program)
{
    const struct nvrtc_request *request = &program->request;
    struct nvrtc_job job = {.library = nvrtc_library_of(unknown->real),
                            .program = program,
                            .handle = handle,
                            .option_count = (int)request->options.count,
                            .options = (const char *const *)request->options.items};
    if (!job.library) {
        program->state = PROGRAM_DIVERGED;
        return;
    }
    struct call call = {(void *)job.library->compile, unknown->caller, "nvrtcCompileProgram"};
    event_begin(&job.event, "compile", &call);
    event_bypass(&job.event, REASON_UNKNOWN_FUNCTION);
    nvrtcResult result = compile(&job, NULL);
    struct nvrtc_result real = {0};
    bool is_same = result == NVRTC_SUCCESS &&
                   nvrtc_result_fetch(&real, job.library, handle, &request->expressions) &&
                   nvrtc_result_has_same_code(&real, &program->served);
    nvrtc_result_release(&real);
    program->state = is_same ? PROGRAM_CAUGHT_UP : PROGRAM_DIVERGED;
    if (!is_same)
        job.event.reason = REASON_HEADER_UNSTABLE;
    finish(&job, result);
}

uintptr_t core_nvrtcUnknown(const struct call *call, void *a, void *b, void *c, void *d, void *e,
                            void *f, void *g, void *h, void *i, void *j)
{
    struct nvrtc_program *program = nvrtc_program_find(a);
    if (program && program->state == PROGRAM_SERVED)
        catch_up(call, a, program);
    /* An error is better than an answer about other code. */
    if (program && program->state == PROGRAM_DIVERGED)
        return NVRTC_ERROR_INTERNAL_ERROR;
    return CALL_REAL(call, nvrtcUnknown)(a, b, c, d, e, f, g, h, i, j);
}
