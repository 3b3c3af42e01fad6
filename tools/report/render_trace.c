#include "tools/report/render_trace.h"

#include "common/log/record.h"

#include <inttypes.h>

enum {
    KERNELS_SHOWN = 8,
    NS_PER_US = 1000
};

struct trace {
    struct record record;
    struct buffer label;
    uint64_t record_count;
    uint64_t process_count; /* Stands as the pid, since those of several hosts collide. */
};

static void begin(const struct rendering *rendering)
{
    fputs("{\"otherData\":{\"schema\":1},\"displayTimeUnit\":\"ms\",\"traceEvents\":[",
          rendering->out);
}

static struct record *begin_record(struct trace *trace, const char *phase, const char *name)
{
    record_begin_object(&trace->record, NULL);
    record_string(&trace->record, "ph", phase);
    record_string(&trace->record, "name", name);
    record_number(&trace->record, "pid", trace->process_count);
    return &trace->record;
}

/* Also ends "args". */
static void end_record(const struct rendering *rendering)
{
    struct trace *trace = rendering->state;
    record_end_object(&trace->record);
    record_end_object(&trace->record);
    fputs(trace->record_count++ ? ",\n" : "\n", rendering->out);
    fputs(buffer_string(&trace->record.text), rendering->out);
    rendering->reading->out_of_memory |= trace->record.text.failed || trace->label.failed;
    buffer_truncate(&trace->record.text, 0);
    buffer_truncate(&trace->label, 0);
}

static void add_process(const struct rendering *rendering, struct process_log *log)
{
    struct trace *trace = rendering->state;
    trace->process_count++;
    process_log_describe(&trace->label, &log->heading, rendering->reading);
    struct record *record = begin_record(trace, "M", "process_name");
    record_begin_object(record, "args");
    record_text(record, "name", buffer_view(&trace->label));
    end_record(rendering);
}

static void add_kernels(struct record *record, const struct event *event,
                        const struct process_log *log, struct reading *reading)
{
    uint32_t link = event->lookups.first_kernel;
    record_begin_array(record, "kernels");
    for (size_t i = 0; link && i < KERNELS_SHOWN; i++, link = log->kernels[link - 1].next) {
        name_id name = reading_demangled(reading, log->kernels[link - 1].name);
        record_string(record, NULL, reading_text(reading, name));
    }
    record_end_array(record);
    if (link || event->lookups.more_kernels)
        record_bool(record, "more_kernels", true);
}

static void add_arguments(struct record *record, const struct event *event,
                          const struct reading *reading)
{
    record_string(record, "owner", reading_text(reading, event->owner));
    record_string(record, "cache", cache_use_names[event->cache]);
    record_string(record, "reason", reading_text(reading, event->reason));
    record_string(record, "miss", reading_text(reading, event->miss_cause));
    record_string(record, "compiler", reading_text(reading, event->compiler));
    record_string(record, "holds", reading_text(reading, event->holds));
    record_string(record, "driver_jit", driver_jit_names[event->driver_jit]);
    record_number(record, "result", (unsigned)event->result);
    if (event->lookups.any)
        record_number(record, "lookups_ns", event->lookups.elapsed_ns);
    if (event->cache == CACHE_USE_HIT)
        record_number(record, "saved_ns", event_saved_ns(event));
    if (event->unfinished)
        record_bool(record, "unfinished", true);
}

static void add_event(const struct rendering *rendering, struct process_log *log,
                      const struct event *event)
{
    struct trace *trace = rendering->state;
    struct reading *reading = rendering->reading;
    buffer_printf(&trace->label, "%s %s", event_outcome(event),
                  reading_file_name(reading, event->name ? event->name : event->owner));
    struct record *record = begin_record(trace, "X", buffer_string(&trace->label));
    record_string(record, "cat", event_kind_names[event->kind]);
    record_number(record, "tid", event->tid);
    record_number(record, "ts", event->start_us);
    record_number(record, "dur", event->call_ns / NS_PER_US);
    record_begin_object(record, "args");
    add_arguments(record, event, reading);
    if (event->lookups.first_kernel)
        add_kernels(record, event, log, reading);
    end_record(rendering);
}

/* A look-up may come long after its load, and on any thread: it is an asynchronous slice. */
static void add_lookups(const struct rendering *rendering, const struct process_log *log,
                        uint32_t first)
{
    struct trace *trace = rendering->state;
    for (uint32_t link = first; link; link = log->kernels[link - 1].next) {
        const struct kernel_link *lookup = &log->kernels[link - 1];
        for (size_t end = 0; end < 2 && lookup->elapsed_us; end++) {
            name_id name = reading_demangled(rendering->reading, lookup->name);
            struct record *record =
                begin_record(trace, end ? "e" : "b", reading_text(rendering->reading, name));
            record_string(record, "cat", "lookup");
            buffer_printf(&trace->label, "0x%" PRIx32, link);
            record_begin_object(record, "id2");
            record_text(record, "local", buffer_view(&trace->label));
            record_end_object(record);
            record_number(record, "ts", lookup->start_us + end * lookup->elapsed_us);
            record_begin_object(record, "args");
            end_record(rendering);
        }
    }
}

static void add_event_and_lookups(const struct rendering *rendering, struct process_log *log,
                                  const struct event *event)
{
    add_event(rendering, log, event);
    add_lookups(rendering, log, event->lookups.first_kernel);
    add_lookups(rendering, log, event->lookups.first_other);
}

static void end(const struct rendering *rendering, const struct summary *summary,
                const struct findings *findings)
{
    struct trace *trace = rendering->state;
    (void)summary;
    (void)findings;
    fputs("\n]}\n", rendering->out);
    record_release(&trace->record);
    buffer_release(&trace->label);
}

const struct renderer trace_renderer = {sizeof(struct trace), begin, add_process,
                                        add_event_and_lookups, end};
