#include "tools/commands/report/render_json.h"

#include "tools/logs/origin.h"
#include "tools/logs/result_text.h"
#include "tools/summary/summary_json.h"
#include "tools/symbols/demangle.h"
#include "tools/symbols/stack.h"

enum {
    OWN_FIELDS_MAX = 24
};

struct json_report {
    struct record event;     /* Reused for each. */
    struct record processes; /* Held back until the events are out. */
    uint64_t event_count;
};

/* An object that starts with the report's own fields, and goes on with those of a log's record.
 * Where both have a field of one name, the report's hides the record's. */
struct overlay {
    struct record *record;
    const char *names[OWN_FIELDS_MAX];
    size_t count;
};

static const char *claim(struct overlay *overlay, const char *name)
{
    return overlay->names[overlay->count++] = name;
}

static bool is_claimed(const struct overlay *overlay, const char *name)
{
    for (size_t i = 0; i < overlay->count; i++)
        if (overlay->names[i][0] == name[0] && strcmp(overlay->names[i], name) == 0)
            return true;
    return false;
}

static void put_number(struct overlay *overlay, const char *name, uint64_t value)
{
    record_number(overlay->record, claim(overlay, name), value);
}

static void put_bool(struct overlay *overlay, const char *name, bool value)
{
    record_bool(overlay->record, claim(overlay, name), value);
}

static void put_string(struct overlay *overlay, const char *name, const char *value)
{
    record_string(overlay->record, claim(overlay, name), value);
}

static void put_nullable(struct overlay *overlay, const char *name, const char *value)
{
    json_output_nullable(overlay->record, claim(overlay, name), value);
}

static void put_rest(const struct overlay *overlay, const cJSON *logged)
{
    for (const cJSON *item = logged ? logged->child : NULL; item; item = item->next)
        if (!is_claimed(overlay, item->string))
            json_copy(overlay->record, item->string, item);
}

static void put_kernels(struct overlay *overlay, const struct event *load)
{
    bool any_mangled = false;
    record_begin_array(overlay->record, claim(overlay, "kernels"));
    for (size_t i = 0; i < load->lookup_count; i++) {
        const char *kernel = load->lookups[i].kernel;
        record_string(overlay->record, NULL, kernel);
        any_mangled |= demangle_name(kernel) != kernel;
    }
    record_end_array(overlay->record);
    if (load->more_kernels)
        put_bool(overlay, "more_kernels", true);
    if (!any_mangled)
        return;
    record_begin_array(overlay->record, claim(overlay, "demangled"));
    for (size_t i = 0; i < load->lookup_count; i++)
        record_string(overlay->record, NULL, demangle_name(load->lookups[i].kernel));
    record_end_array(overlay->record);
}

static void put_load(struct overlay *overlay, const struct event *load)
{
    put_string(overlay, "verdict", verdict_name(load->verdict));
    put_bool(overlay, "observed", load->observed);
    put_bool(overlay, "contradicted", load->contradicted);
    put_number(overlay, "elapsed_ns", load->elapsed_ns);
    put_number(overlay, "load_ns", load->call_ns);
    if (load->driver_jit != DRIVER_JIT_NONE)
        put_string(overlay, "driver_jit", driver_jit_names[load->driver_jit]);
    if (load->bypass_reason)
        put_string(overlay, "bypass_reason", load->bypass_reason);

    put_kernels(overlay, load);
    if (load->failed_lookup) {
        put_number(overlay, "result", (unsigned)load->result);
        put_string(overlay, "failed_kernel", load->failed_kernel);
    }
}

void json_add_event(struct record *record, const struct process_log *log, const struct event *event)
{
    struct overlay overlay = {.record = record};
    record_begin_object(record, NULL);
    put_number(&overlay, "pid", log->heading.pid);
    if (log->heading.has_rank)
        put_number(&overlay, "rank", log->heading.rank);
    if (!event->owner)
        put_nullable(&overlay, "owner", NULL);
    if (event->cache == CACHE_NONE)
        put_string(&overlay, "cache", cache_use_names[CACHE_NONE]);
    put_string(&overlay, "origin", origin_of_event(event).title);
    if (event->result)
        put_string(&overlay, "error",
                   result_text(json_string(event->record, LOG_FIELD(api)), event->result));
    put_nullable(&overlay, "reason", event->reason);
    if (event->kind == LOG_LOAD)
        put_load(&overlay, event);
    if (event->cache == CACHE_HIT)
        put_number(&overlay, "saved_ns", event->saved_ns);
    if (event->unfinished)
        put_bool(&overlay, "unfinished", true);
    if (event->stack)
        stack_add_json(record, event->stack);
    claim(&overlay, LOG_FIELD(stack));
    put_rest(&overlay, event->record);
    record_end_object(record);
}

void json_add_process(struct record *record, const struct process_log *log)
{
    struct overlay process = {.record = record};
    const cJSON *logged_driver = process_log_latest(log, LOG_DRIVER);
    record_begin_object(record, NULL);
    claim(&process, "kind");
    put_string(&process, "log", log->path);
    put_bool(&process, "truncated", log->truncated);

    record_begin_array(record, claim(&process, "devices"));
    JSON_FOR_EACH (device, logged_driver, LOG_FIELD(devices))
        json_copy(record, NULL, device);
    record_end_array(record);
    if (logged_driver) {
        struct overlay driver = {.record = record};
        record_begin_object(record, claim(&process, "driver"));
        claim(&driver, "kind");
        put_rest(&driver, logged_driver);
        record_end_object(record);
    } else {
        put_nullable(&process, "driver", NULL);
    }
    put_rest(&process, process_log_latest(log, LOG_PROCESS));
    record_end_object(record);
}

static void add_lines(struct record *record, const char *name, const struct finding_lines *lines)
{
    record_begin_array(record, name);
    for (size_t i = 0; i < lines->count; i++)
        record_string(record, NULL, lines->lines[i]);
    record_end_array(record);
}

void json_add_findings(struct record *record, const struct findings *findings, size_t limit)
{
    record_begin_array(record, "findings");
    for (size_t i = 0; i < findings->count && i < limit; i++) {
        const struct finding *finding = &findings->items[i];
        record_begin_object(record, NULL);
        record_string(record, "id", finding->id);
        record_string(record, "severity", findings_severity_name(finding->severity));
        record_string(record, "title", finding->title);
        record_number(record, "cost_ns", finding->cost_ns);
        record_number(record, "events", finding->events);
        add_lines(record, "evidence", &finding->evidence);
        add_lines(record, "remedy", &finding->remedy);
        record_end_object(record);
    }
    record_end_array(record);
}

/* Writes the record and empties it. */
static void flush(struct record *record, FILE *out)
{
    fwrite(buffer_string(&record->text), 1, record->text.size, out);
    buffer_truncate(&record->text, 0);
}

static void begin(const struct rendering *rendering)
{
    struct json_report *report = rendering->state;
    record_begin_array(&report->processes, "processes");
    fputs("{\"schema\":1,\"events\":[", rendering->out);
}

static void keep_process(const struct rendering *rendering, const struct process_log *log)
{
    struct json_report *report = rendering->state;
    json_add_process(&report->processes, log);
}

static void write_event(const struct rendering *rendering, const struct process_log *log,
                        const struct event *event)
{
    struct json_report *report = rendering->state;
    fputs(report->event_count++ ? ",\n" : "\n", rendering->out);
    json_add_event(&report->event, log, event);
    flush(&report->event, rendering->out);
}

static void end(const struct rendering *rendering, const struct summary *summary,
                const struct findings *findings)
{
    struct json_report *report = rendering->state;
    struct record *rest = &report->processes;
    record_end_array(rest);
    json_add_findings(rest, findings, findings->count);
    summary_json_add(rest, summary);
    fputs("\n],\n", rendering->out);
    flush(rest, rendering->out);
    fputs("}\n", rendering->out);
    record_release(rest);
    record_release(&report->event);
}

const struct renderer json_renderer = {.state_size = sizeof(struct json_report),
                                       .begin = begin,
                                       .process = keep_process,
                                       .event = write_event,
                                       .end = end};
