#include "shim/link/link.h"

#include "common/base/array.h"
#include "common/base/clock.h"
#include "shim/engine/engine.h"
#include "shim/link/input.h"
#include "shim/link/link_log.h"
#include "shim/link/step.h"

#include <stdlib.h>

static struct handle_map links;

/* A digest of the thread's rounding mode and locale, which key_init puts in every key. */
static struct digest current_modes(void)
{
    struct key key;
    struct digest modes;
    key_init(&key, "link modes 1");
    return key_finish(&key, &modes) ? modes : (struct digest){0};
}

/* A replay runs with the modes of a later call, so a link whose modes change cannot be cached. */
static void check_modes(struct link *link)
{
    if (!link->bypass && !digest_equal(link->modes, current_modes()))
        link->bypass = REASON_LINK_IRREGULAR_CALL;
}

/* Starts timing a call. After a finished event, as in a second compile, it begins a new event. */
static void enter(struct link *link, const struct call *call)
{
    if (!link->event.id || link->event.is_finished) {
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
    event_review_remote(&link->event);
    link->spent_ns += clock_monotonic_ns() - link->call_start_ns;
}

/* Finishes and logs the event. Its time leaves out what the application did between its calls. */
static void finish_event(struct link *link, int result)
{
    bool repeats_failure = result && link->has_failed && !link->is_announced;
    if (result || link->bypass)
        outcome_bypass(&link->event.outcome, link->bypass ? link->bypass : REASON_COMPILE_FAILED);
    link->event.start_ns = link->call_start_ns - link->spent_ns;
    event_finish(&link->event, result);
    if (!repeats_failure)
        link_log(link);
    if (result) {
        link->has_failed = true;
        link_bypass(link, REASON_LINK_EARLIER_FAILURE);
    }
}

struct link *link_new(const struct link_adapter *adapter, const struct call *call)
{
    struct link *link = calloc(1, adapter->link_bytes);
    if (!link)
        return NULL;
    link->adapter = adapter;
    enter(link, call);
    if (engine.config.mode == MODE_OBSERVE) /* Set early, so that no import is redirected. */
        link->bypass = REASON_OBSERVE_MODE;
    return link;
}

int link_created(struct link *link, struct key *key, void *handle, int result)
{
    link->modes = current_modes();
    if (!key_finish(key, &link->key))
        link_bypass(link, REASON_OUT_OF_MEMORY);
    if (result) {
        finish_event(link, result);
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
        finish_event(link, 0);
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
        entry_release(&link->steps[i].entry);
    }
    buffer_release(&link->options);
    free(link->steps);
    free(link);
}

/* If a file has changed or gone since it was added, the library gets our copy of it. */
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

/* Makes the deferred calls among the first `count`. The library may keep pointers to our copies. */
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

/* Ends the last step's job, if the pipeline is waiting for it. */
static void end_job(struct link *link, int result)
{
    if (!link->is_compiling)
        return;
    link->is_compiling = false;
    const struct link_step *step = link_last_step(link);
    enum reason failure = result && !link->bypass ? REASON_COMPILE_FAILED : link->bypass;
    pipeline_end(&link->job, step->key, &step->entry, failure);
}

bool link_serve(struct link *link, const struct call *call, const struct link_request *request,
                int *result)
{
    enter(link, call);
    check_modes(link);
    size_t earlier_count = link->step_count;
    if (!add_step(link, request))
        link_bypass(link, REASON_OUT_OF_MEMORY);
    link->is_last_call = request->action == LINK_COMPLETE;

    *result = 0;
    enum job_next next = link_step_begin(link);
    if (next == JOB_SERVED) {
        if (link->is_last_call)
            finish_event(link, 0);
        leave(link);
        return true;
    }
    /* In readonly mode an earlier step may be passed on while a later one still hits. */
    if (next == JOB_PASS_ON && link->is_last_call)
        link_bypass(link, link->event.outcome.bypass);
    link->is_compiling = next == JOB_COMPILE;

    link_log_pending(link);
    *result = replay(link, earlier_count);
    link->real_count = link->step_count;
    if (*result) {
        end_job(link, *result);
        finish_event(link, *result);
    }
    if (link->is_compiling && !link->bypass && link->adapter->before_capture)
        link->adapter->before_capture(link);
    link->real_start_ns = clock_monotonic_ns();
    return *result != 0;
}

static void capture(struct link *link)
{
    struct link_step *step = link_last_step(link);
    entry_release(&step->entry);
    if (step->request.action == LINK_ADD_FILE && !input_file_is_unchanged(&step->request))
        link_bypass(link, REASON_LINK_FILE_CHANGED);
    else
        link_bypass(link, link->adapter->capture(link, step));
    bool is_final = step->request.action == LINK_COMPLETE;
    step->entry.kind = is_final ? link->adapter->entry_kind : STORE_AUX_PREFIX "link-step";
    step->entry.compiler = link->compiler;
    step->entry.label = link->steps->request.name ? link->steps->request.name : "";
    step->entry.compile_ns = link->work_ns;
    if (step->request.action == LINK_ADD_FILE)
        buffer_release(&step->data);
}

int link_finish(struct link *link, int result)
{
    if (!link)
        return result;
    link->work_ns += clock_monotonic_ns() - link->real_start_ns;
    if (link->is_compiling && !result && !link->bypass)
        capture(link);
    end_job(link, result);
    if (result || link->is_last_call)
        finish_event(link, result);
    leave(link);
    return result;
}

const struct link_step *link_deferred_step(const struct link *link)
{
    return link->real_count < link->step_count ? link_last_step(link) : NULL;
}

int link_catch_up(struct link *link, const struct call *call)
{
    if (!link_deferred_step(link))
        return 0;
    bool was_served = link->event.is_finished;
    enter(link, call);
    check_modes(link);
    if (was_served)
        miss_set(&link->event.outcome.miss, MISS_OTHER,
                 "the program asked for what was not stored");
    outcome_miss(&link->event.outcome);
    link_log_pending(link);
    int result = replay(link, link->step_count);
    if (result || was_served)
        finish_event(link, result);
    leave(link);
    return result;
}

void link_store_again(struct link *link)
{
    capture(link);
    if (!link->bypass)
        tiers_put(engine.tiers, link_last_step(link)->key, &link_last_step(link)->entry, NULL);
}
