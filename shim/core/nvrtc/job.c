#include "shim/core/nvrtc/job.h"

#include "common/compile/input.h"
#include "common/compile/nvrtc_variables.h"
#include "shim/core/engine.h"
#include "shim/core/miss.h"

#include <stdlib.h>
#include <unistd.h>

void nvrtc_job_log(struct nvrtc_job *job)
{
    struct record record;
    event_start_record(&job->event, &record);
    record_string(&record, "compiler", job->library ? job->library->name : "nvrtc");
    record_string(&record, "name", job->program ? job->program->request.name : NULL);
    record_begin_array(&record, "options");
    for (int i = 0; job->options && i < job->option_count; i++)
        record_string(&record, NULL, job->options[i]);
    record_end_array(&record);
    if (job->manifest) {
        record_begin_array(&record, "needs");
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
    struct event *event = &job->event;
    struct key key;
    key_init(&key, "nvrtc input 1");
    key_add(&key, "result", digest_view(&event->key));
    event->has_input = key_finish(&key, &event->input);
    if (!event->has_input || !engine.config.keeps_inputs)
        return;
    bool is_local = event->is_stored || (event->cache == CACHE_HIT && event->tier != TIER_SEED);
    if (is_local && engine.config.mode == MODE_CACHE && !store_touch(engine.store, event->input))
        store_input(job, result);
}

static void set_cause(struct event *event, const struct manifest_miss *miss)
{
    if (!miss->name)
        return;
    if (miss->change == MANIFEST_HEADER_CHANGED)
        miss_set_header(event, miss->name, MISS_CHANGED);
    else if (miss->change == MANIFEST_HEADER_APPEARED)
        miss_set_header(event, miss->name, MISS_NEW);
    else if (miss->change == MANIFEST_HEADER_VANISHED)
        miss_set_header(event, miss->name, MISS_GONE);
    else if (miss->change == MANIFEST_VARIABLE_CHANGED)
        miss_set(event, MISS_OTHER, miss->name);
}

void nvrtc_job_explain_miss(struct nvrtc_job *job)
{
    const struct nvrtc_request *request = &job->program->request;
    const struct nvrtc_keys *keys = &job->keys;
    set_cause(&job->event, &job->miss);

    struct miss_request parts = {.kind = "nvrtc"};
    miss_add_compiler(&parts, job->library->name, keys->identity->compiler.text);
    miss_add(&parts, MISS_SOURCE, NULL, view_of_string(request->source));
    miss_add_options(&parts, buffer_view(&keys->options.spelled), "--gpu-architecture=");
    for (size_t i = 0; i < request->headers.count; i++)
        miss_add(&parts, MISS_HEADER, request->header_names.items[i],
                 view_of_string(request->headers.items[i]));
    for (size_t i = 0; i < request->expressions.count; i++)
        miss_add_text(&parts, MISS_NAME_EXPRESSION, request->expressions.items[i]);
    bool has_moved = keys->folder && !job->is_tied_to_folder;
    miss_add_text(&parts, MISS_NAME, has_moved ? basename(request->name) : request->name);
    miss_explain(&job->event, &parts);
}
