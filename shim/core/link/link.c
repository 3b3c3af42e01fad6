#include "shim/core/link/link.h"

#include "common/base/array.h"
#include "common/base/clock.h"
#include "common/deps/line_sources.h"
#include "shim/core/cache.h"
#include "shim/core/engine.h"
#include "shim/core/link/input.h"
#include "shim/core/link/link_log.h"
#include "shim/real/variable_reads.h"

#include <stdlib.h>

static const char SOURCES_PART[] = "line_sources";

static const uint64_t follower_grace_ns = 500 * NS_PER_MS;

static struct handle_map links;

static struct link_step *last_step(const struct link *link)
{
    return &link->steps[link->step_count - 1];
}

/* What the calling thread adds to a compile, which key_init puts in every key. */
static struct digest current_modes(void)
{
    struct key key;
    struct digest modes;
    key_init(&key, "link modes 1");
    return key_finish(&key, &modes) ? modes : (struct digest){0};
}

/* Deferred steps are replayed under the modes of a later call, which their keys must describe. */
static void check_modes(struct link *link)
{
    if (!link->bypass && !digest_equal(link->modes, current_modes()))
        link->bypass = REASON_LINK_IRREGULAR_CALL;
}

/* A call after the end of an event, such as a second compile of one program, starts another. */
static void enter(struct link *link, const struct call *call)
{
    if (!link->event.kind || link->event.is_finished) {
        event_begin(&link->event, link->adapter->kind, call);
        link->spent_ns = 0;
        link->is_announced = false;
    }
    link->event.call = call;
    event_owner_path(&link->event);
    link->call_start_ns = clock_monotonic_ns();
}

static void leave(struct link *link)
{
    link->spent_ns += clock_monotonic_ns() - link->call_start_ns;
}

/* The event's time is that of its calls, without what the application did between them. */
static void conclude(struct link *link, int result)
{
    bool repeats_failure = result && link->has_failed && !link->is_announced;
    if (result)
        event_bypass(&link->event, link->bypass ? link->bypass : REASON_COMPILE_FAILED);
    else if (link->bypass)
        event_bypass(&link->event, link->bypass);
    link->event.start_ns = link->call_start_ns - link->spent_ns;
    event_finish(&link->event, result);
    if (!repeats_failure)
        link_log(link);
    if (result) {
        link->has_failed = true;
        link_bypass(link, REASON_LINK_EARLIER_FAILURE);
    }
}

/* Leaves a trace ahead of slow work. */
static void announce(struct link *link)
{
    if (link->is_announced || link->has_failed)
        return;
    link->is_announced = true;
    if (link->bypass)
        event_bypass(&link->event, link->bypass);
    else if (link->event.cache == CACHE_NONE)
        link->event.cache = CACHE_MISS;
    link_log(link);
}

struct link *link_new(const struct link_adapter *adapter, const struct call *call)
{
    struct link *link = calloc(1, adapter->link_bytes);
    if (!link)
        return NULL;
    link->adapter = adapter;
    enter(link, call);
    if (!cache_is_on(&link->event))
        link->bypass = link->event.reason;
    return link;
}

int link_created(struct link *link, struct key *key, void *handle, int result)
{
    link->modes = current_modes();
    if (!key_finish(key, &link->key))
        link_bypass(link, REASON_OUT_OF_MEMORY);
    if (result) {
        conclude(link, result);
        link_free(link);
        return result;
    }
    link->handle = handle;
    leave(link);
    link->work_ns = link->spent_ns;
    engine_lock();
    struct link *displaced = handle_map_put(&links, handle, &link->node);
    engine_unlock();
    link_free(displaced);
    return result;
}

struct link *link_find(const struct link_adapter *adapter, const void *handle)
{
    engine_lock();
    struct link *link = handle_map_find(&links, handle);
    engine_unlock();
    return link && link->adapter == adapter ? link : NULL;
}

struct link *link_take(const struct link_adapter *adapter, const struct call *call, void *handle)
{
    struct link *link = link_find(adapter, handle);
    if (!link)
        return NULL;
    engine_lock();
    handle_map_take(&links, handle);
    engine_unlock();
    if (link->is_announced && !link->event.is_finished) {
        enter(link, call);
        link_bypass(link, REASON_LINK_ABANDONED);
        conclude(link, 0);
    }
    return link;
}

void link_free(struct link *link)
{
    if (!link)
        return;
    for (size_t i = 0; i < link->step_count; i++) {
        buffer_release(&link->steps[i].data);
        buffer_release(&link->steps[i].name);
        buffer_release(&link->steps[i].arguments);
        entry_release(&link->steps[i].outcome);
    }
    buffer_release(&link->options);
    free(link->steps);
    free(link);
}

void link_bypass(struct link *link, enum reason reason)
{
    if (!link->bypass)
        link->bypass = reason;
}

/* A file that is gone or changed by now is given to the library as it was when it was added. */
static int replay_step(struct link *link, const struct link_step *step)
{
    if (step->request.action != LINK_ADD_FILE || input_file_is_unchanged(&step->request))
        return link->adapter->replay(link, step);
    link_bypass(link, REASON_LINK_FILE_CHANGED);
    struct link_step from_memory = *step;
    from_memory.request.action = LINK_ADD_DATA;
    from_memory.request.data.size += input_is_unterminated(step->request.data);
    from_memory.real = NULL;
    return link->adapter->replay(link, &from_memory);
}

/* The copies stay until the link is freed, in case the library still points into them. */
static int replay(struct link *link, size_t count)
{
    if (link->real_count >= count)
        return 0;
    if (link->adapter->before_replay)
        link->adapter->before_replay(link);
    int result = 0;
    for (size_t i = link->real_count; i < count && !result; i++)
        result = replay_step(link, &link->steps[i]);
    if (link->adapter->after_replay)
        link->adapter->after_replay(link);
    link->real_count = count;
    if (result)
        link_bypass(link, REASON_LINK_REPLAY_FAILED);
    return result;
}

static struct link_step *add_step(struct link *link, const struct link_request *request)
{
    struct link_step *step = ARRAY_PUSH(link->steps, link->step_count);
    if (!step)
        return NULL;
    buffer_add_string(&step->name, request->name ? request->name : "");
    buffer_add(&step->arguments, request->arguments);
    if (step->name.failed || step->arguments.failed)
        link_bypass(link, REASON_OUT_OF_MEMORY);
    step->request = *request;
    step->request.name = request->name ? buffer_string(&step->name) : NULL;
    step->request.arguments = buffer_view(&step->arguments);
    step->size_bytes = request->data.size;
    step->real = link->event.call->real;
    return step;
}

static enum reason extend_key(struct link *link, struct link_step *step)
{
    const struct link_request *request = &step->request;
    enum reason reason = input_prepare(step, link->adapter->reads_past_size);
    if (reason)
        return reason;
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
        return REASON_OUT_OF_MEMORY;
    link->key = step->key;
    return REASON_NONE;
}

static const char *changed_variable(const struct link_step *step)
{
    return variable_reads_find_change(entry_part(&step->outcome, LINK_VARIABLES_PART));
}

static bool find_result(struct link *link, struct link_step *step)
{
    if (!cache_find(&link->event, step->key, &step->outcome))
        return false;
    const char *changed = line_sources_find_change(entry_part(&step->outcome, SOURCES_PART));
    if (changed)
        miss_set_header(&link->event, changed, MISS_CHANGED);
    else if ((changed = changed_variable(step)))
        miss_set(&link->event, MISS_OTHER, changed);
    return !changed;
}

/* The caller may free its input as soon as we return. */
static bool defer(struct link *link, struct link_step *step)
{
    struct link_request *request = &step->request;
    step->was_found =
        request->action == LINK_COMPLETE
            ? find_result(link, step)
            : !tiers_get(engine.tiers, step->key, &step->outcome, NULL) && !changed_variable(step);
    if (!step->was_found)
        return false;
    if (request->action != LINK_ADD_FILE && request->data.size) {
        buffer_add(&step->data, request->data);
        request->data = buffer_view(&step->data);
    }
    if (step->data.failed)
        link_bypass(link, REASON_OUT_OF_MEMORY);
    link->work_ns = step->outcome.compile_ns;
    return !step->data.failed;
}

/* A process that has waited for a step leaves the next to the same holder, which need not replay.
 */
static bool wait_and_defer(struct link *link, struct link_step *step)
{
    if (engine.config.mode != MODE_CACHE || store_check_writable(engine.store))
        return false;
    bool is_follower = link->event.waited_ns && link->real_count + 1 < link->step_count;
    link->claim = (struct claim){.key = step->key, .grace_ns = is_follower ? follower_grace_ns : 0};
    cache_claim(&link->event, &link->claim);
    entry_release(&step->outcome);
    if (!defer(link, step))
        return false;
    claim_release(&link->claim);
    return true;
}

static void describe(const struct link *link, struct link_step *step)
{
    bool is_final = step->request.action == LINK_COMPLETE;
    step->outcome.kind = !is_final ? STORE_AUX_PREFIX "link-step" : link->adapter->entry_kind;
    step->outcome.compiler = link->compiler;
    step->outcome.label = link->steps->request.name ? link->steps->request.name : "";
    step->outcome.compile_ns = link->work_ns;
}

bool link_serve(struct link *link, const struct call *call, const struct link_request *request,
                int *result)
{
    enter(link, call);
    check_modes(link);
    size_t earlier_count = link->step_count;
    struct link_step *step = add_step(link, request);
    if (!link->bypass)
        link->bypass = step ? extend_key(link, step) : REASON_OUT_OF_MEMORY;
    *result = 0;
    if (step && !link->bypass && (defer(link, step) || wait_and_defer(link, step))) {
        if (request->action == LINK_COMPLETE)
            conclude(link, 0);
        leave(link);
        return true;
    }

    if (request->action == LINK_COMPLETE && !link->bypass && !cache_wants_result(&link->event))
        link->bypass = link->event.reason;
    announce(link);
    *result = replay(link, earlier_count);
    link->real_count = link->step_count;
    if (*result) {
        claim_release(&link->claim);
        conclude(link, *result);
    }
    if (!link->bypass && link->adapter->before_capture)
        link->adapter->before_capture(link);
    link->is_completing = request->action == LINK_COMPLETE;
    link->real_start_ns = clock_monotonic_ns();
    return *result != 0;
}

enum reason link_set_outcome(struct link_step *step, struct entry *entry, struct view cubin)
{
    struct buffer sources = {0};
    bool ok = line_sources_note(cubin, &sources);
    if (sources.size)
        entry_add_part(entry, SOURCES_PART, buffer_view(&sources));
    ok = ok && entry_copy(&step->outcome, entry);
    buffer_release(&sources);
    return ok ? REASON_NONE : REASON_LINK_OUTPUT_UNREADABLE;
}

static void capture(struct link *link)
{
    struct link_step *step = last_step(link);
    entry_release(&step->outcome);
    if (step->request.action == LINK_ADD_FILE && !input_file_is_unchanged(&step->request))
        link_bypass(link, REASON_LINK_FILE_CHANGED);
    else
        link_bypass(link, link->adapter->capture(link, step));
    describe(link, step);
    if (step->request.action == LINK_ADD_FILE)
        buffer_release(&step->data);
}

static void keep(struct link *link, const struct link_step *step)
{
    if (link->is_completing)
        cache_keep(&link->event, step->key, &step->outcome);
    else
        tiers_put(engine.tiers, step->key, &step->outcome, NULL);
}

int link_finish(struct link *link, int result)
{
    if (!link)
        return result;
    link->work_ns += clock_monotonic_ns() - link->real_start_ns;
    if (!result && !link->bypass)
        capture(link);
    if (!result && !link->bypass)
        keep(link, last_step(link));
    claim_release(&link->claim);
    if (!result && link->is_completing)
        link_log_explain(link);
    if (result || link->is_completing)
        conclude(link, result);
    leave(link);
    return result;
}

const struct link_step *link_deferred_step(const struct link *link)
{
    return link->real_count < link->step_count ? last_step(link) : NULL;
}

int link_catch_up(struct link *link, const struct call *call)
{
    if (!link_deferred_step(link))
        return 0;
    bool was_served = link->event.is_finished;
    enter(link, call);
    check_modes(link);
    if (was_served)
        miss_set(&link->event, MISS_OTHER, "the program asked for what was not stored");
    announce(link);
    int result = replay(link, link->step_count);
    if (result || was_served)
        conclude(link, result);
    leave(link);
    return result;
}

bool link_is_complete(const struct link *link)
{
    return !link->bypass && link->step_count && last_step(link)->request.action == LINK_COMPLETE;
}

void link_store_again(struct link *link)
{
    capture(link);
    if (!link->bypass)
        tiers_put(engine.tiers, last_step(link)->key, &last_step(link)->outcome, NULL);
}
