#include "shim/link/step.h"

#include "common/base/clock.h"
#include "common/deps/line_sources.h"
#include "shim/engine/engine.h"
#include "shim/link/input.h"
#include "shim/link/link_log.h"
#include "shim/watch/variable_reads.h"

static const char SOURCES_PART[] = "line_sources";
static const uint64_t follower_grace_ns = 500 * NS_PER_MS;

static struct link *link_of(struct job *job)
{
    return (struct link *)((char *)job - offsetof(struct link, job));
}

static enum reason make_keys(struct job *job, struct digest *claim_key)
{
    struct link *link = link_of(job);
    if (!link->bypass)
        link->bypass = input_prepare(link_last_step(link), link->adapter->reads_past_size);
    if (link->bypass)
        return link->bypass;

    struct link_step *step = link_last_step(link);
    const struct link_request *request = &step->request;
    struct key key;
    key_init(&key, "link step 2");
    key_add(&key, "before", digest_view(&link->key));
    key_add_number(&key, "action", request->action);
    key_add_number(&key, "type", (unsigned)request->type);
    key_add_string(&key, "name", request->name);
    step->content = digest_of(request->data);
    key_add(&key, "data", digest_view(&step->content));
    key_add(&key, "arguments", request->arguments);
    if (!key_finish(&key, &step->key))
        link_bypass(link, REASON_OUT_OF_MEMORY);
    link->key = step->key;
    *claim_key = step->key;
    return link->bypass;
}

/* An entry also depends on the source files that its line table names, and on the variables that
 * the library read. */
static bool is_current(const struct entry *entry, struct miss *miss)
{
    const char *file = line_sources_find_change(entry_part(entry, SOURCES_PART));
    const char *variable = variable_reads_find_change(entry_part(entry, LINK_VARIABLES_PART));
    if (file)
        miss_set_header(miss, file, MISS_CHANGED);
    else if (variable)
        miss_set(miss, MISS_OTHER, variable);
    return !file && !variable;
}

static bool find(struct job *job)
{
    struct link *link = link_of(job);
    struct link_step *step = link_last_step(link);
    struct link_request *request = &step->request;
    entry_release(&step->entry);
    if (!pipeline_fetch(job, step->key, &step->entry) ||
        !is_current(&step->entry, &job->outcome->miss))
        return false;

    /* The caller may free its input as soon as we return. */
    if (request->action != LINK_ADD_FILE && request->data.size) {
        buffer_add(&step->data, request->data);
        if (step->data.failed)
            return false;
        request->data = buffer_view(&step->data);
    }
    link->work_ns = step->entry.compile_ns;
    step->was_found = true;
    return true;
}

static void describe(struct job *job, struct miss_request *request)
{
    const struct link *link = link_of(job);
    if (link->is_last_call)
        link_describe(link, request);
}

static const struct job_kind kind = {make_keys, find, .describe = describe};

enum job_next link_step_begin(struct link *link)
{
    /* If we waited for another process and then took its step from the cache, let it claim the
     * next step too. It has made the earlier calls for real, while we would have to replay them. */
    bool is_follower = link->event.outcome.waited_ns && link->real_count + 1 < link->step_count;
    link->job = (struct job){&kind, engine.tiers, &link->event.outcome,
                             .grace_ns = is_follower ? follower_grace_ns : 0};
    return pipeline_begin(&link->job);
}

enum reason link_set_entry(struct link_step *step, struct entry *entry, struct view cubin)
{
    struct buffer sources = {0};
    bool ok = line_sources_note(cubin, &sources);
    if (sources.size)
        entry_add_part(entry, SOURCES_PART, buffer_view(&sources));
    ok = ok && entry_copy(&step->entry, entry);
    buffer_release(&sources);
    return ok ? REASON_NONE : REASON_LINK_OUTPUT_UNREADABLE;
}
