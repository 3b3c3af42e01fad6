#include "shim/engine/event.h"

#include "common/base/clock.h"
#include "shim/engine/engine.h"

#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

void event_begin(struct event *event, enum log_kind kind, const struct call *call)
{
    static _Atomic uint64_t last_id;
    tiers_review_remote(engine.tiers); /* Earlier requests are not this event's. */
    *event = (struct event){.kind = kind,
                            .call = call,
                            .id = ++last_id,
                            .start_us = clock_unix_us(),
                            .start_ns = clock_monotonic_ns()};
}

static const char *work_of(const struct event *event)
{
    if (event->kind == LOG_LOAD)
        return "compiling PTX";
    return event->kind == LOG_LINK ? "linking GPU code" : "compiling GPU code";
}

/* A link, or a program of libNVVM, spans several calls and may be dropped between them. */
static void begin_watch(struct event *event)
{
    bool is_one_call =
        event->kind == LOG_LOAD || strcmp(event->call->name, "nvrtcCompileProgram") == 0;
    if (is_one_call && !event->watch)
        event->watch = notice_watch_begin(work_of(event), event->owner);
}

static void end_watch(struct event *event)
{
    if (event->watch)
        notice_watch_end(event->watch);
    else if (event->was_pending)
        notice_slow(work_of(event), event->owner, event->elapsed_ns);
    event->watch = NULL;
}

void event_review_remote(struct event *event)
{
    event->outcome.remote_ns += tiers_review_remote(engine.tiers);
}

void event_finish(struct event *event, int result)
{
    event_review_remote(event);
    event->is_finished = true;
    event->result = result;
    event->elapsed_ns = clock_monotonic_ns() - event->start_ns;
    end_watch(event);
    if (result != 0)
        stack_take(&event->stack, event->call->caller);
    outcome_count(&event->outcome, engine.tiers, event->elapsed_ns);
}

const char *event_owner_path(struct event *event)
{
    if (!event->owner)
        event->owner = owner_of(event->call->caller);
    return event->owner ? event->owner->path : NULL;
}

void event_record_call(struct record *record, const struct call *call, uint64_t start_us)
{
    record_string(record, LOG_FIELD(api), call->name);
    record_number(record, LOG_FIELD(tid), (uint64_t)syscall(SYS_gettid));
    record_number(record, LOG_FIELD(start_us), start_us);
}

void event_start_record(struct event *event, struct record *record)
{
    record_init(record, log_kind_names[event->kind]);
    record_number(record, LOG_FIELD(id), event->id);
    event_record_call(record, event->call, event->start_us);
    if (event->is_finished) {
        record_number(record, LOG_FIELD(elapsed_ns), event->elapsed_ns);
        record_number(record, LOG_FIELD(result), (uint32_t)event->result);
    } else {
        record_bool(record, LOG_FIELD(pending), true);
        stack_take(&event->stack, event->call->caller);
    }
    record_string(record, LOG_FIELD(owner), event_owner_path(event));
    outcome_record(&event->outcome, record);
    if (event->has_input)
        record_string(record, LOG_FIELD(input), digest_to_text(event->input).text);
    stack_record(&event->stack, record);
    if (!event->is_finished) {
        event->was_pending = true;
        begin_watch(event);
    }
}
