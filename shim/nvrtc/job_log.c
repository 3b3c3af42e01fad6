#include "shim/nvrtc/job_log.h"

#include "common/compile/input.h"
#include "common/compile/nvrtc_variables.h"
#include "shim/engine/engine.h"

#include <stdlib.h>
#include <unistd.h>

static void record_options(const struct nvrtc_job *job, struct record *record)
{
    if (job->program && job->program->is_opaque)
        record_bool(record, LOG_FIELD(opaque), true);
    record_begin_array(record, LOG_FIELD(options));
    bool are_readable = job->options && job->program && !job->program->is_opaque;
    for (int i = 0; are_readable && i < job->option_count; i++)
        record_string(record, NULL, job->options[i]);
    record_end_array(record);
}

void nvrtc_job_log(struct nvrtc_job *job)
{
    struct record record;
    event_start_record(&job->event, &record);
    record_string(&record, LOG_FIELD(compiler), job->library ? job->library->name : "nvrtc");
    record_string(&record, LOG_FIELD(name), job->program ? job->program->request.name : NULL);
    record_options(job, &record);
    if (job->manifest) {
        record_begin_array(&record, LOG_FIELD(needs));
        record_string(&record, NULL, digest_to_text(job->manifest->key).text);
        record_end_array(&record);
    }
    log_writer_append(engine.log, &record);
}

static void store_input(const struct nvrtc_job *job, const struct entry *result)
{
    struct nvrtc_input input = {.request = job->program->request,
                                .library = (char *)job->library->object.name,
                                .working_folder = getcwd(NULL, 0)};
    struct entry made = {0};
    if (nvrtc_variables_list(&input.variables) && input_of_nvrtc(&input, result, &made))
        store_put(engine.store, job->event.input, &made);
    entry_release(&made);
    nvrtc_strings_release(&input.variables);
    free(input.working_folder);
}

void nvrtc_job_keep_input(struct nvrtc_job *job, const struct entry *result)
{
    if (job->program->is_opaque)
        return;
    struct event *event = &job->event;
    struct key key;
    key_init(&key, "nvrtc input 1");
    key_add(&key, "result", digest_view(&event->outcome.key));
    event->has_input = key_finish(&key, &event->input);
    if (!event->has_input || !engine.config.keeps_inputs)
        return;
    bool is_local = event->outcome.is_stored ||
                    (event->outcome.use == CACHE_HIT && event->outcome.tier != TIER_SEED);
    if (is_local && engine.config.mode == MODE_CACHE && !store_touch(engine.store, event->input))
        store_input(job, result);
}

static void add_readable_parts(const struct nvrtc_job *job, struct miss_request *parts)
{
    const struct nvrtc_request *request = &job->program->request;
    miss_add(parts, MISS_SOURCE, NULL, view_of_string(request->source));
    miss_add_options(parts, buffer_view(&job->keys.options.spelled), "--gpu-architecture=");
    for (size_t i = 0; i < request->headers.count; i++)
        miss_add(parts, MISS_HEADER, request->header_names.items[i],
                 view_of_string(request->headers.items[i]));
    for (size_t i = 0; i < request->expressions.count; i++)
        miss_add_text(parts, MISS_NAME_EXPRESSION, request->expressions.items[i]);
    bool has_moved = job->keys.folder && !job->is_tied_to_folder;
    miss_add_text(parts, MISS_NAME, has_moved ? basename(request->name) : request->name);

    struct buffer folder = {0};
    if (job->keys.options.records_paths && job->keys.working_folder)
        buffer_printf(&folder, "working folder %s", job->keys.working_folder);
    else if (has_moved)
        buffer_printf(&folder, "a temporary path of %zu bytes", strlen(job->keys.folder));
    miss_add_text(parts, MISS_FOLDER, folder.size ? buffer_string(&folder) : NULL);
    buffer_release(&folder);
}

static bool add_digest_of_text(struct view text, void *digests)
{
    struct digest digest = digest_of(text);
    buffer_add(digests, digest_view(&digest));
    return false;
}

/* cuDNN makes many programs from one source or name, and the user can change none of them. So the
 * whole request is one part, and is compared only with an identical request. */
static void add_opaque_parts(const struct nvrtc_job *job, struct miss_request *parts)
{
    struct buffer texts = {0};
    nvrtc_request_any_text(&job->program->request, add_digest_of_text, &texts);
    buffer_add_string(&texts, job->program->request.name ? job->program->request.name : "");
    miss_add(parts, MISS_SOURCE, NULL, buffer_view(&texts));
    buffer_release(&texts);
}

void nvrtc_job_describe(const struct nvrtc_job *job, struct miss_request *parts)
{
    parts->kind = "nvrtc";
    miss_add_compiler(parts, job->library->name, job->keys.identity->compiler.text);
    if (job->program->is_opaque)
        add_opaque_parts(job, parts);
    else
        add_readable_parts(job, parts);
}
