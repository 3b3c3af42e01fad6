#include "shim/core/event.h"

#include "common/base/clock.h"
#include "shim/core/engine.h"

#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char *const cache_use_names[] = {
    [CACHE_NONE] = "none", [CACHE_HIT] = "hit", [CACHE_MISS] = "miss", [CACHE_BYPASS] = "bypass"};

void event_begin(struct event *event, const char *kind, const struct call *call)
{
    static _Atomic uint64_t last_id;
    *event = (struct event){.kind = kind,
                            .call = call,
                            .id = ++last_id,
                            .start_us = clock_unix_us(),
                            .start_ns = clock_monotonic_ns()};
}

void event_bypass(struct event *event, enum reason reason)
{
    event->cache = CACHE_BYPASS;
    event->reason = reason;
    event->compile_ns = 0;
}

static bool is_load(const struct event *event)
{
    return strcmp(event->kind, "load") == 0;
}

static const char *work_of(const struct event *event)
{
    if (is_load(event))
        return "compiling PTX";
    return strcmp(event->kind, "link") == 0 ? "linking GPU code" : "compiling GPU code";
}

/* A link, or a program of libNVVM, spans several calls and may be dropped between them. */
static void begin_watch(struct event *event)
{
    bool is_one_call = is_load(event) || strcmp(event->call->name, "nvrtcCompileProgram") == 0;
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

static void count(const struct event *event)
{
    bool saved_time = event->compile_ns > event->elapsed_ns;
    if (event->cache == CACHE_HIT) {
        store_count(engine.store, STORE_HIT,
                    saved_time ? event->compile_ns - event->elapsed_ns : 0);
    } else if (event->cache != CACHE_NONE && engine.config.mode == MODE_CACHE) {
        store_count(engine.store, event->cache == CACHE_MISS ? STORE_MISS : STORE_BYPASS, 0);
        store_count_reason(engine.store, event->reason);
        store_evict(engine.store);
    }
}

void event_finish(struct event *event, int result)
{
    event->is_finished = true;
    event->result = result;
    event->elapsed_ns = clock_monotonic_ns() - event->start_ns;
    end_watch(event);
    if (result != 0)
        stack_take(&event->stack, event->call->caller);
    count(event);
}

bool event_missed(const struct event *event)
{
    return event->cache == CACHE_MISS ||
           (event->cache == CACHE_BYPASS && event->reason == REASON_READONLY_MODE);
}

const char *event_owner_path(struct event *event)
{
    if (!event->owner)
        event->owner = owner_of(event->call->caller);
    return event->owner ? event->owner->path : NULL;
}

void event_record_call(struct record *record, const struct call *call, uint64_t start_us)
{
    record_string(record, "api", call->name);
    record_number(record, "tid", (uint64_t)syscall(SYS_gettid));
    record_number(record, "start_us", start_us);
}

static void record_miss(const struct event *event, struct record *record)
{
    const struct miss *miss = &event->miss;
    if (miss->source[0])
        record_string(record, "source", miss->source);
    if (!miss->cause || !event_missed(event))
        return;
    record_begin_object(record, "miss");
    record_string(record, "cause", miss_cause_name(miss->cause));
    record_string(record, "detail", miss->detail[0] ? miss->detail : NULL);
    record_end_object(record);
}

void event_start_record(struct event *event, struct record *record)
{
    record_init(record, event->kind);
    record_number(record, "id", event->id);
    event_record_call(record, event->call, event->start_us);
    if (event->is_finished) {
        record_number(record, "elapsed_ns", event->elapsed_ns);
        record_number(record, "result", (uint32_t)event->result);
    } else {
        record_bool(record, "pending", true);
        stack_take(&event->stack, event->call->caller);
    }
    record_string(record, "owner", event_owner_path(event));
    record_string(record, "cache", cache_use_names[event->cache]);
    if (event->cache == CACHE_HIT)
        record_string(record, "tier", tier_name(event->tier));
    record_string(record, "reason", reason_name(event->reason));
    if (event->has_key)
        record_string(record, "key", digest_to_text(event->key).text);
    if (event->has_input)
        record_string(record, "input", digest_to_text(event->input).text);
    if (event->compile_ns)
        record_number(record, "compile_ns", event->compile_ns);
    if (event->waited_ns)
        record_number(record, "waited_ns", event->waited_ns);
    record_miss(event, record);
    stack_record(&event->stack, record);
    if (!event->is_finished) {
        event->was_pending = true;
        begin_watch(event);
    }
}
