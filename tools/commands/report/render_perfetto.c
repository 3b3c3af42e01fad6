/* The report as a timeline for Perfetto, in Chrome's Trace Event Format. */
#include "common/log/record.h"
#include "tools/commands/report/renderer.h"
#include "tools/symbols/demangle.h"

#include <inttypes.h>

enum {
    KERNELS_SHOWN = 8,
    NS_PER_US = 1000
};

struct timeline {
    struct record record;
    struct buffer label;
    uint64_t record_count;
    uint64_t process_count; /* Used as the pid, since the real pids of several hosts may collide. */
};

#define TIMELINE_START "{\"otherData\":{\"schema\":"

static void begin(const struct rendering *rendering)
{
    fputs(TIMELINE_START "1},\"displayTimeUnit\":\"ms\",\"traceEvents\":[", rendering->out);
}

static struct record *begin_record(struct timeline *timeline, const char *phase, const char *name)
{
    record_begin_object(&timeline->record, NULL);
    record_string(&timeline->record, "ph", phase);
    record_string(&timeline->record, "name", name);
    record_number(&timeline->record, "pid", timeline->process_count);
    return &timeline->record;
}

/* Also ends "args". */
static void end_record(const struct rendering *rendering)
{
    struct timeline *timeline = rendering->state;
    record_end_object(&timeline->record);
    record_end_object(&timeline->record);
    fputs(timeline->record_count++ ? ",\n" : "\n", rendering->out);
    fputs(buffer_string(&timeline->record.text), rendering->out);
    buffer_truncate(&timeline->record.text, 0);
    buffer_truncate(&timeline->label, 0);
}

static void add_process(const struct rendering *rendering, const struct process_log *log)
{
    struct timeline *timeline = rendering->state;
    timeline->process_count++;
    if (log->heading.has_rank)
        buffer_printf(&timeline->label, "rank %" PRIu64 ", ", log->heading.rank);
    buffer_printf(&timeline->label, "pid %" PRIu64, log->heading.pid);
    if (log->heading.host)
        buffer_printf(&timeline->label, " on %s", log->heading.host);
    if (log->heading.command)
        buffer_printf(&timeline->label, ": %s", log->heading.command);
    struct record *record = begin_record(timeline, "M", "process_name");
    record_begin_object(record, "args");
    record_text(record, "name", buffer_view(&timeline->label));
    end_record(rendering);
}

static void add_kernels(struct record *record, const struct event *event)
{
    size_t count = 0;
    record_begin_array(record, "kernels");
    for (size_t i = 0; i < event->lookup_count; i++)
        if (event->lookups[i].kernel && count++ < KERNELS_SHOWN)
            record_string(record, NULL, demangle_name(event->lookups[i].kernel));
    record_end_array(record);
    if (count > KERNELS_SHOWN || event->more_kernels)
        record_bool(record, "more_kernels", true);
}

static void add_arguments(struct record *record, const struct event *event)
{
    record_string(record, "owner", event->owner);
    record_string(record, "cache", cache_use_names[event->cache]);
    record_string(record, "reason", event->reason);
    record_string(record, "miss", event->miss_cause);
    record_string(record, "compiler", event->compiler);
    record_string(record, "holds", event_holdings(event));
    record_string(record, "driver_jit", driver_jit_names[event->driver_jit]);
    record_number(record, "result", (unsigned)event->result);
    if (event->lookup_count)
        record_number(record, "lookups_ns", event->elapsed_ns - event->call_ns);
    if (event->cache == CACHE_HIT)
        record_number(record, "saved_ns", event->saved_ns);
    if (event->unfinished)
        record_bool(record, "unfinished", true);
}

static void add_call(const struct rendering *rendering, const struct event *event)
{
    struct timeline *timeline = rendering->state;

    buffer_printf(&timeline->label, "%s %s", event_outcome(event->kind, event->verdict),
                  event_file_name(event->name ? event->name : event->owner));
    struct record *record = begin_record(timeline, "X", buffer_string(&timeline->label));
    record_string(record, "cat", log_kind_names[event->kind]);
    record_number(record, "tid", json_u64(event->record, LOG_FIELD(tid)));
    record_number(record, "ts", event->start_us);
    record_number(record, "dur", event->call_ns / NS_PER_US);
    record_begin_object(record, "args");
    add_arguments(record, event);
    if (event->first_kernel)
        add_kernels(record, event);
    end_record(rendering);
}

/* A look-up may come long after its load, and on any thread: it is an asynchronous slice. */
static void add_lookup(const struct rendering *rendering, const struct lookup *lookup)
{
    struct timeline *timeline = rendering->state;
    uint64_t elapsed_us = lookup->elapsed_ns / NS_PER_US;
    const char *name = name_or(demangle_name(lookup->kernel), lookup->api);
    for (size_t end = 0; end < 2 && elapsed_us && name; end++) {
        struct record *record = begin_record(timeline, end ? "e" : "b", name);
        record_string(record, "cat", "lookup");
        buffer_printf(&timeline->label, "0x%" PRIx64, lookup->offset);
        record_begin_object(record, "id2");
        record_text(record, "local", buffer_view(&timeline->label));
        record_end_object(record);
        record_number(record, "ts", lookup->start_us + end * elapsed_us);
        record_begin_object(record, "args");
        end_record(rendering);
    }
}

static void add_event(const struct rendering *rendering, const struct process_log *log,
                      const struct event *event)
{
    (void)log;
    add_call(rendering, event);
    for (size_t i = 0; i < event->lookup_count; i++)
        add_lookup(rendering, &event->lookups[i]);
}

static void end(const struct rendering *rendering, const struct summary *summary,
                const struct findings *findings)
{
    struct timeline *timeline = rendering->state;
    (void)summary;
    (void)findings;
    fputs("\n]}\n", rendering->out);
    record_release(&timeline->record);
    buffer_release(&timeline->label);
}

const struct renderer perfetto_renderer = {
    .state_size = sizeof(struct timeline),
    .begin = begin,
    .process = add_process,
    .event = add_event,
    .end = end,
    .kind = {.name = "a timeline of jitlens", .start = TIMELINE_START},
};
