#include "shim/nvrtc/job.h"

#include "common/deps/line_sources.h"
#include "common/deps/movable_folder.h"
#include "shim/api/nvrtc_symbols.h"
#include "shim/engine/compiler_state.h"
#include "shim/nvrtc/job_log.h"
#include "shim/nvrtc/opaque.h"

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

static enum reason check_program(const struct nvrtc_program *program)
{
    if (!program)
        return REASON_UNSEEN_PROGRAM;
    if (program->state != PROGRAM_NEW)
        return REASON_COMPILED_BEFORE;
    if (program->bypass)
        return program->bypass;
    /* An NVRTC function that we do not hook would find a served program uncompiled. */
    if (nvrtc_users_import(nvrtc_symbol_is_unknown))
        return REASON_UNKNOWN_FUNCTION;
    return REASON_NONE;
}

/* Which headers the compile will read is not known yet, so the claim is on the request. */
static enum reason make_keys(struct job *base, struct digest *claim_key)
{
    struct nvrtc_job *job = (struct nvrtc_job *)base;
    enum reason reason = check_library_state(job);
    if (!reason)
        reason = check_program(job->program);
    if (reason)
        return reason;
    if (!nvrtc_strings_add(&job->program->request.options, job->option_count, job->options))
        return REASON_UNKNOWN_OPTION;
    reason = nvrtc_keys_make(&job->keys, job->library, job->program);
    *claim_key = job->keys.folder ? job->keys.movable.key : job->keys.whole_name.key;
    return reason;
}

static const char *digest_under(const struct nvrtc_keys *keys,
                                const struct manifest_request *manifest)
{
    return manifest == &keys->nameless ? keys->digest : NULL;
}

static bool find_under(struct nvrtc_job *job, const struct manifest_request *manifest)
{
    struct nvrtc_result *served = &job->program->served;
    struct entry entry;
    if (!manifest_fetch(&job->job, manifest, &entry))
        return false;
    served->is_cubin_only = job->program->is_opaque;
    if (!nvrtc_result_adopt(served, &entry, manifest->movable_folder,
                            digest_under(&job->keys, manifest))) {
        nvrtc_result_release(served);
        pipeline_note_fault(&job->job, REASON_CORRUPT_ENTRY);
        return false;
    }
    job->manifest = manifest;
    return true;
}

static bool find(struct job *base)
{
    struct nvrtc_job *job = (struct nvrtc_job *)base;
    return (job->keys.digest && find_under(job, &job->keys.nameless)) ||
           (job->keys.folder && find_under(job, &job->keys.movable)) ||
           find_under(job, &job->keys.whole_name);
}

static void announce(struct job *base)
{
    nvrtc_job_log((struct nvrtc_job *)base);
}

static void describe(struct job *base, struct miss_request *request)
{
    nvrtc_job_describe((struct nvrtc_job *)base, request);
}

const struct job_kind nvrtc_job_kind = {make_keys, find, .announce = announce,
                                        .describe = describe};

static void inspect_file(const char *path, struct view text, void *context)
{
    struct nvrtc_job *job = context;
    if (job->keys.folder && !job->is_tied_to_folder)
        job->is_tied_to_folder = movable_folder_is_used_by_file(job->keys.folder, path, text);
    if (job->keys.digest && !job->is_tied_to_digest)
        job->is_tied_to_digest = view_contains(text, view_of_string(job->keys.digest));
}

struct trace nvrtc_job_trace(struct nvrtc_job *job)
{
    return (struct trace){
        .inspect = inspect_file, .context = job, .working_folder = job->keys.working_folder};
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

static enum reason fetch_outputs(const struct nvrtc_job *job, struct nvrtc_result *result)
{
    if (job->library->is_altered) /* By another thread, meanwhile. */
        return REASON_LASTING_OPTION;
    if (!nvrtc_result_fetch(result, job->library, job->handle, &job->program->request.expressions))
        return REASON_UNREADABLE_OUTPUT;
    return job->program->is_opaque ? nvrtc_opaque_check_cubin(result->outputs[NVRTC_OUTPUT_CUBIN])
                                   : REASON_NONE;
}

/* Adds the trace to the manifest that suits the result, which gives the result's key. */
static enum reason add_to_manifest(struct nvrtc_job *job, struct trace *trace,
                                   const struct nvrtc_result *result, struct digest *key)
{
    scan_text(view_of_string(getenv("NVRTC_APPEND_FLAGS")), trace);
    nvrtc_request_any_text(&job->program->request, scan_text, trace);
    const struct manifest_request *manifest = choose_manifest(job, result);
    complete_trace(job, manifest, result, trace);
    enum reason reason = manifest_add(job->job.tiers, manifest, trace, key);
    job->manifest = reason ? NULL : manifest;
    return reason;
}

void nvrtc_job_store(struct nvrtc_job *job, struct trace *trace)
{
    const char *name = job->program->request.name;
    struct nvrtc_result result = {.is_cubin_only = job->program->is_opaque};
    struct entry entry = {"nvrtc", job->library->name, name ? basename(name) : "",
                          .compile_ns = job->compile_ns};
    struct digest key = {{0}};
    enum reason failure = fetch_outputs(job, &result);
    if (!failure)
        failure = add_to_manifest(job, trace, &result, &key);
    if (!failure)
        nvrtc_result_add_parts(&result, job->manifest->movable_folder,
                               digest_under(&job->keys, job->manifest), &entry);
    pipeline_end(&job->job, key, &entry, failure);
    if (!failure)
        nvrtc_job_keep_input(job, &entry);
    nvrtc_result_release(&result);
}
