/* The report as one self-contained page; see docs/report.md. The report is embedded as JSON, from
 * which the page's script draws everything. Events, processes and the summary have the form that
 * --json gives them, with long lists cut. */
#include "common/base/array.h"
#include "common/base/reason.h"
#include "tools/commands/report/html/page.h"
#include "tools/commands/report/html/top_n.h"
#include "tools/commands/report/render_json.h"
#include "tools/summary/summary_json.h"

#include <stdlib.h>

enum {
    MAX_PROCESSES = 1024,
    MAX_GROUPS = 200,
    MAX_FINDINGS = 100,
    ACTIVITY_SLICES = 120
};

struct period {
    uint64_t start_us; /* 0 while it holds no event with a time. */
    uint64_t end_us;
};

/* One process's row in the timeline. */
struct lane {
    struct record process;
    struct period period;
    size_t events;
    uint64_t *starts_us; /* Of each event. */
};

struct html {
    struct lane *lanes; /* For the first processes. */
    size_t lane_count;
    size_t process_count;
    struct period period;
    struct top_n events;
    struct record event; /* Reused for each. */
};

static void period_include(struct period *period, const struct event *event)
{
    uint64_t end_us = event->start_us + event->elapsed_ns / 1000 + 1;
    if (!event->start_us)
        return;
    if (!period->start_us || event->start_us < period->start_us)
        period->start_us = event->start_us;
    if (end_us > period->end_us)
        period->end_us = end_us;
}

static void add_period(struct record *record, struct period period)
{
    record_number(record, "start_us", period.start_us);
    record_number(record, "end_us", period.end_us);
}

static void take_process(const struct rendering *rendering, const struct process_log *log)
{
    struct html *html = rendering->state;
    if (html->process_count++ < MAX_PROCESSES)
        json_add_process(&ARRAY_PUSH(html->lanes, html->lane_count)->process, log);
}

/* Counts the events that began in each slice of the lane's period. */
static void count_activity(const struct lane *lane, uint64_t counts[ACTIVITY_SLICES])
{
    struct period period = lane->period;
    for (size_t i = 0; i < lane->events; i++) {
        uint64_t start_us = lane->starts_us[i];
        if (start_us < period.start_us || start_us >= period.end_us)
            continue;
        double fraction =
            (double)(start_us - period.start_us) / (double)(period.end_us - period.start_us);
        size_t slice = (size_t)(fraction * ACTIVITY_SLICES);
        counts[slice < ACTIVITY_SLICES ? slice : ACTIVITY_SLICES - 1]++;
    }
}

/* Failures come first, and then the time that an event took or saved. */
static uint64_t rank_of(const struct event *event)
{
    bool failed = event->result || event->unfinished ||
                  (event->kind == LOG_LOAD &&
                   (event->verdict == VERDICT_NO_BINARY || event->verdict == VERDICT_JIT_FAILED));
    return (uint64_t)failed << 63 | (event->elapsed_ns + event->saved_ns) >> 1;
}

static void take_event(const struct rendering *rendering, const struct process_log *log,
                       const struct event *event)
{
    struct html *html = rendering->state;
    period_include(&html->period, event);
    if (html->lane_count == html->process_count) {
        struct lane *lane = &html->lanes[html->lane_count - 1];
        period_include(&lane->period, event);
        *ARRAY_PUSH(lane->starts_us, lane->events) = event->start_us;
    }
    uint64_t rank = rank_of(event);
    if (rank < html->events.least_rank)
        return;

    struct buffer *text = &html->event.text;
    buffer_truncate(text, 0);
    json_add_event(&html->event, log, event);
    buffer_printf(text, ",\"process\":%zu", html->process_count - 1);
    top_n_add(&html->events, rank, buffer_view(text));
}

/* Opens an element of an array with `members`, which start with the value of `name`. */
static void begin_element(struct record *record, const char *name, const char *members)
{
    record_begin_object(record, NULL);
    buffer_printf(&record->text, "\"%s\":%s", name, members);
}

static void add_events(struct record *record, struct top_n *events)
{
    top_n_settle(events);
    record_begin_array(record, "events");
    for (size_t i = 0; i < events->count; i++) {
        begin_element(record, "event", events->items[i].text);
        record_end_object(record);
    }
    record_end_array(record);
}

static void add_lane(struct record *record, const struct lane *lane)
{
    uint64_t counts[ACTIVITY_SLICES] = {0};
    count_activity(lane, counts);
    begin_element(record, "process", buffer_string(&lane->process.text));
    record_begin_object(record, "activity");
    record_number(record, "events", lane->events);
    add_period(record, lane->period);
    record_begin_array(record, "counts");
    for (size_t i = 0; i < ACTIVITY_SLICES; i++)
        record_number(record, NULL, counts[i]);
    record_end_array(record);
    record_end_object(record);
    record_end_object(record);
}

static void add_common_name(struct record *record, const char *name, struct common_name common,
                            const char *if_varied)
{
    if (!common.name)
        return;
    struct buffer text = {0};
    buffer_printf(&text, "%s%s", common.name, common.varies ? if_varied : "");
    record_string(record, name, buffer_string(&text));
    buffer_release(&text);
}

static void add_summary(struct record *record, const struct summary *summary)
{
    add_common_name(record, "command", summary->command, " (and others)");
    add_common_name(record, "devices", summary->devices, " (and others)");
    add_common_name(record, "switches", summary->switches, " (not the same in every process)");
    record_number(record, "driver_version", summary->driver_version);
    record_bool(record, "driver_version_varies", summary->driver_version_varies);
    record_number(record, "filtered_events", summary->filtered_out);
    record_number(record, "filtered_processes", summary->filtered_processes);
    record_number(record, "library_count",
                  summary->by[BY_ORIGIN].count + summary->by[BY_COMPILER].count);

    struct summary best = *summary;
    for (size_t i = 0; i < GROUPING_COUNT; i++)
        if (best.by[i].count > MAX_GROUPS)
            best.by[i].count = MAX_GROUPS;
    summary_json_add(record, &best);
}

static void add_reasons(struct record *record)
{
    record_begin_object(record, "reasons");
    for (enum reason reason = REASON_NONE + 1; reason < REASON_COUNT; reason++)
        record_string(record, reason_name(reason), reason_cause(reason));
    record_end_object(record);
}

/* Only a "<" can end a script element or open a comment in it, and JSON has it only in strings. */
static void write_page(const char *json, FILE *out)
{
    fputs((const char *)html_page_before_report, out);
    for (const char *bracket; (bracket = strchr(json, '<')); json = bracket + 1) {
        fwrite(json, 1, (size_t)(bracket - json), out);
        fputs("\\u003c", out);
    }
    fputs(json, out);
    fputs((const char *)html_page_after_report, out);
}

static void finish(const struct rendering *rendering, const struct summary *summary,
                   const struct findings *findings)
{
    struct html *html = rendering->state;
    struct record report;
    record_init(&report, "page");
    add_period(&report, html->period);
    add_summary(&report, summary);
    record_bool(&report, "has_unseen_work", findings->has_unseen_work);
    record_number(&report, "finding_count", findings->count);
    json_add_findings(&report, findings, MAX_FINDINGS);
    add_reasons(&report);
    add_events(&report, &html->events);
    record_begin_array(&report, "processes");
    for (size_t i = 0; i < html->lane_count; i++) {
        add_lane(&report, &html->lanes[i]);
        record_release(&html->lanes[i].process);
        free(html->lanes[i].starts_us);
    }
    record_end_array(&report);
    record_finish(&report);
    write_page(buffer_string(&report.text), rendering->out);

    record_release(&report);
    record_release(&html->event);
    top_n_release(&html->events);
    free(html->lanes);
}

const struct renderer html_renderer = {
    .state_size = sizeof(struct html),
    .process = take_process,
    .event = take_event,
    .end = finish,
    .kind = {.name = "a page of jitlens",
             .start = "<!doctype html>",
             .mark = "<title>jitlens report</title>"},
};
