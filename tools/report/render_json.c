#include "tools/report/render_json.h"

#include "tools/findings/findings.h"
#include "tools/report/summary_json.h"

enum {
    OWN_FIELDS_MAX = 24
};

struct json_report {
    struct record event;     /* Reused for each. */
    struct record processes; /* Held back until the events are out. */
    uint64_t event_count;
};

/* An object whose own fields come first, and hide those of the record copied in after them. */
struct overlay {
    struct record *record;
    struct view names[OWN_FIELDS_MAX];
    size_t count;
    uint64_t filter; /* The filter_bit of every name. */
};

static uint64_t filter_bit(struct view name)
{
    return (uint64_t)1 << (name.size * 7 + view_integer(name, 0, 1)) % 64;
}

static const char *claim(struct overlay *overlay, const char *name)
{
    overlay->names[overlay->count] = view_of_string(name);
    overlay->filter |= filter_bit(overlay->names[overlay->count++]);
    return name;
}

static bool is_claimed(const struct overlay *overlay, struct view name)
{
    if (!(overlay->filter & filter_bit(name)))
        return false;
    for (size_t i = 0; i < overlay->count; i++)
        if (view_equal(overlay->names[i], name))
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
    json_add_nullable(overlay->record, claim(overlay, name), value);
}

static void add_member(struct record *record, struct view member)
{
    struct buffer *text = &record->text;
    if (text->size && text->data[text->size - 1] != '{')
        buffer_add_string(text, ",");
    buffer_add(text, member);
}

/* Empty if `line` has no such member. */
static struct view find_member(struct view line, const char *name)
{
    for (struct json_member member; json_next_member(&line, &member);)
        if (view_equal(member.name, view_of_string(name)))
            return member.text;
    return (struct view){0};
}

static bool put_member(struct overlay *overlay, const char *name, struct view member)
{
    if (member.size) {
        add_member(overlay->record, member);
        claim(overlay, name);
    }
    return member.size > 0;
}

static void put_stack(struct overlay *overlay, struct view line, struct reading *reading)
{
    struct view logged = find_member(line, "stack");
    if (logged.size)
        put_member(overlay, "stack", stack_name_member(&reading->stacks, reading->symbols, logged));
}

/* Copies the members of `line` that are not hidden, a run of neighbours at a time. */
static void put_rest(const struct overlay *overlay, struct view line)
{
    struct view run = {0};
    for (struct json_member member; json_next_member(&line, &member);) {
        if (!is_claimed(overlay, member.name)) {
            run.data = run.size ? run.data : member.text.data;
            run.size = (size_t)(member.text.data - run.data) + member.text.size;
        } else if (run.size) {
            add_member(overlay->record, run);
            run.size = 0;
        }
    }
    if (run.size)
        add_member(overlay->record, run);
}

static void put_kernels(struct overlay *overlay, const struct lookups *lookups,
                        const struct process_log *log, struct reading *reading)
{
    bool any_mangled = false;
    record_begin_array(overlay->record, claim(overlay, "kernels"));
    for (uint32_t link = lookups->first_kernel; link; link = log->kernels[link - 1].next) {
        name_id name = log->kernels[link - 1].name;
        record_string(overlay->record, NULL, reading_text(reading, name));
        any_mangled |= reading_demangled(reading, name) != name;
    }
    record_end_array(overlay->record);
    if (lookups->more_kernels)
        put_bool(overlay, "more_kernels", true);
    if (!any_mangled)
        return;
    record_begin_array(overlay->record, claim(overlay, "demangled"));
    for (uint32_t link = lookups->first_kernel; link; link = log->kernels[link - 1].next) {
        name_id name = reading_demangled(reading, log->kernels[link - 1].name);
        record_string(overlay->record, NULL, reading_text(reading, name));
    }
    record_end_array(overlay->record);
}

static void put_load(struct overlay *overlay, const struct event *load, struct process_log *log,
                     struct reading *reading)
{
    const struct lookups *lookups = &load->lookups;
    put_string(overlay, "verdict", verdict_name(load->verdict));
    put_bool(overlay, "observed", load->observed);
    put_bool(overlay, "contradicted", load->contradicted);
    put_number(overlay, "elapsed_ns", event_elapsed_ns(load));
    put_number(overlay, "load_ns", load->call_ns);
    if (load->driver_jit != DRIVER_JIT_NONE)
        put_string(overlay, "driver_jit", driver_jit_names[load->driver_jit]);
    if (load->bypass_reason)
        put_string(overlay, "bypass_reason", reading_text(reading, load->bypass_reason));

    put_kernels(overlay, lookups, log, reading);
    if (lookups->result) {
        put_number(overlay, "result", (unsigned)load->result);
        put_string(overlay, "failed_kernel", reading_text(reading, lookups->failed_kernel));
        put_stack(overlay, process_log_line(log, lookups->failure_offset, reading), reading);
    }
}

void json_add_event(struct record *record, const struct rendering *rendering,
                    struct process_log *log, const struct event *event)
{
    struct reading *reading = rendering->reading;
    struct overlay overlay = {.record = record};
    record_begin_object(record, NULL);
    put_number(&overlay, "pid", log->heading.pid);
    if (log->heading.has_rank)
        put_number(&overlay, "rank", log->heading.rank);
    if (!event->owner)
        put_nullable(&overlay, "owner", NULL);
    if (event->cache == CACHE_USE_NONE)
        put_string(&overlay, "cache", cache_use_names[CACHE_USE_NONE]);
    put_nullable(&overlay, "reason", reading_text(reading, event->reason));
    if (event->kind == EVENT_LOAD)
        put_load(&overlay, event, log, reading);
    if (event->cache == CACHE_USE_HIT)
        put_number(&overlay, "saved_ns", event_saved_ns(event));
    if (event->unfinished)
        put_bool(&overlay, "unfinished", true);
    struct view line = process_log_line(log, event->offset, reading);
    if (event->has_stack && !is_claimed(&overlay, view_of_string("stack")))
        put_stack(&overlay, line, reading);
    put_rest(&overlay, line);
    record_end_object(record);
}

void json_add_process(struct record *record, const struct process_log *log)
{
    struct overlay process = {.record = record};
    struct view driver_line = buffer_view(&log->driver_line);
    record_begin_object(record, NULL);
    claim(&process, "kind");
    put_string(&process, "log", log->path);
    put_bool(&process, "truncated", log->truncated);

    if (!put_member(&process, "devices", find_member(driver_line, "devices"))) {
        record_begin_array(record, claim(&process, "devices"));
        record_end_array(record);
    }
    if (driver_line.size) {
        struct overlay driver = {.record = record};
        record_begin_object(record, claim(&process, "driver"));
        claim(&driver, "kind");
        put_rest(&driver, driver_line);
        record_end_object(record);
    } else {
        put_nullable(&process, "driver", NULL);
    }
    put_rest(&process, buffer_view(&log->process_line));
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
static void flush(struct record *record, FILE *out, struct reading *reading)
{
    fwrite(buffer_string(&record->text), 1, record->text.size, out);
    reading->out_of_memory |= record->text.failed;
    buffer_truncate(&record->text, 0);
}

static void begin(const struct rendering *rendering)
{
    struct json_report *report = rendering->state;
    record_begin_array(&report->processes, "processes");
    fputs("{\"schema\":1,\"events\":[", rendering->out);
}

static void keep_process(const struct rendering *rendering, struct process_log *log)
{
    struct json_report *report = rendering->state;
    json_add_process(&report->processes, log);
}

static void write_event(const struct rendering *rendering, struct process_log *log,
                        const struct event *event)
{
    struct json_report *report = rendering->state;
    fputs(report->event_count++ ? ",\n" : "\n", rendering->out);
    json_add_event(&report->event, rendering, log, event);
    flush(&report->event, rendering->out, rendering->reading);
}

static void end(const struct rendering *rendering, const struct summary *summary,
                const struct findings *findings)
{
    struct json_report *report = rendering->state;
    struct record *rest = &report->processes;
    record_end_array(rest);
    json_add_findings(rest, findings, findings->count);
    summary_json_add(rest, summary, rendering->reading);
    fputs("\n],\n", rendering->out);
    flush(rest, rendering->out, rendering->reading);
    fputs("}\n", rendering->out);
    record_release(rest);
    record_release(&report->event);
}

const struct renderer json_renderer = {sizeof(struct json_report), begin, keep_process, write_event,
                                       end};
