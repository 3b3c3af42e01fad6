#include "tools/summary/summary_json.h"

static void add_counts(struct record *record, const char *name, const char *const *names,
                       const uint64_t *counts, size_t count)
{
    record_begin_object(record, name);
    for (size_t i = 0; i < count; i++)
        if (names[i])
            record_number(record, names[i], counts[i]);
    record_end_object(record);
}

void summary_json_add_tally(struct record *record, const struct tally *tally)
{
    record_number(record, "events", tally->events);
    record_number(record, "failures", tally->failures);
    add_counts(record, "verdicts", verdict_names, tally->verdicts, VERDICT_COUNT);
    add_counts(record, "cache", cache_use_names, tally->cache, CACHE_USE_COUNT);
    record_number(record, "repeats", tally->repeats);
    record_number(record, "compiling_ns", tally->compiling_ns);
    record_number(record, "waited_ns", tally->waited_ns);
    record_number(record, "remote_ns", tally->remote_ns);
    record_number(record, "saved_ns", tally->saved_ns);
    record_number(record, "elapsed_ns", tally->elapsed_ns);
}

static void add_libraries(struct record *record, const char *name, const struct grouping *libraries)
{
    record_begin_array(record, name);
    for (size_t i = 0; i < libraries->count; i++) {
        record_begin_object(record, NULL);
        summary_json_add_tally(record, &libraries->groups[i].tally);
        json_output_nullable(record, "owner", libraries->groups[i].key.owner);
        record_end_object(record);
    }
    record_end_array(record);
}

static void add_origins(struct record *record, const struct grouping *origins)
{
    record_begin_array(record, "origins");
    for (size_t i = 0; i < origins->count; i++) {
        record_begin_object(record, NULL);
        record_string(record, "origin", origins->groups[i].key.origin);
        summary_json_add_tally(record, &origins->groups[i].tally);
        record_end_object(record);
    }
    record_end_array(record);
}

static void add_clock(struct record *record, const struct clock_time *time)
{
    record_begin_object(record, "clock");
    record_number(record, "snapshot_ns", time->snapshot_ns);
    record_number(record, "start_us", time->start_us);
    if (time->wall_ns)
        record_number(record, "wall_ns", time->wall_ns);
    else
        record_null(record, "wall_ns");
    record_number(record, "compiling_ns", time->compiling_ns);
    record_number(record, "waited_ns", time->waited_ns);
    record_number(record, "remote_ns", time->remote_ns);
    record_end_object(record);
}

static void add_compilers(struct record *record, const struct grouping *compilers)
{
    record_begin_array(record, "compilers");
    for (size_t i = 0; i < compilers->count; i++) {
        const struct group *group = &compilers->groups[i];
        record_begin_object(record, NULL);
        record_string(record, "kind", log_kind_names[group->key.kind]);
        json_output_nullable(record, "compiler", group->key.compiler);
        summary_json_add_tally(record, &group->tally);
        record_end_object(record);
    }
    record_end_array(record);
}

static void add_workers(struct record *record, const struct summary *summary)
{
    record_begin_array(record, "ranks");
    for (size_t i = 0; i < summary->worker_count; i++) {
        const struct worker *worker = &summary->workers[i];
        record_begin_object(record, NULL);
        record_number(record, "pid", worker->heading.pid);
        if (worker->heading.has_rank)
            record_number(record, "rank", worker->heading.rank);
        else
            record_null(record, "rank");
        json_output_nullable(record, "host", worker->heading.host);
        record_number(record, "processes", worker->processes);
        summary_json_add_tally(record, &worker->tally);
        record_end_object(record);
    }
    record_end_array(record);
}

static void add_details(struct record *record, const struct summary *summary, const char *cause)
{
    record_begin_array(record, "details");
    for (const struct group *group = NULL; (group = summary_next_detail(summary, cause, group));) {
        record_begin_object(record, NULL);
        record_string(record, "detail", group->key.subject);
        record_number(record, "events", group->tally.events);
        record_end_object(record);
    }
    record_end_array(record);
}

static void add_misses(struct record *record, const struct summary *summary)
{
    record_begin_array(record, "misses");
    for (size_t i = 0; i < summary->by[BY_MISS].count; i++) {
        const struct group *group = &summary->by[BY_MISS].groups[i];
        record_begin_object(record, NULL);
        record_string(record, "cause", group->key.reason);
        record_number(record, "events", group->tally.events);
        record_number(record, "compiling_ns", group->tally.compiling_ns);
        add_details(record, summary, group->key.reason);
        record_end_object(record);
    }
    record_end_array(record);
}

static void add_reasons(struct record *record, const char *name, const struct grouping *reasons)
{
    record_begin_array(record, name);
    for (size_t i = 0; i < reasons->count; i++) {
        const char *reason = reasons->groups[i].key.reason;
        record_begin_object(record, NULL);
        record_number(record, "events", reasons->groups[i].tally.events);
        json_output_nullable(record, "reason", reason);
        json_output_nullable(record, "cause", event_reason_cause(reason));
        record_end_object(record);
    }
    record_end_array(record);
}

static void add_problems(struct record *record, const struct log_problems *problems)
{
    record_begin_array(record, "problems");
    for (size_t i = 0; i < problems->count && i < PROBLEMS_KEPT; i++) {
        const struct log_problem *problem = &problems->first[i];
        record_begin_object(record, NULL);
        record_string(record, "file", problem->file);
        if (problem->offset != PROBLEM_IN_WHOLE_FILE)
            record_number(record, "offset", problem->offset);
        record_string(record, "message", problem->message);
        record_end_object(record);
    }
    record_end_array(record);
}

void summary_json_add(struct record *record, const struct summary *summary)
{
    record_begin_object(record, "summary");
    record_number(record, "processes", summary->processes);
    summary_json_add_tally(record, &summary->total);
    add_counts(record, "only_predicted", verdict_names, summary->only_predicted, VERDICT_COUNT);
    add_counts(record, "kinds", log_kind_names, summary->kinds, LOG_EVENT_KIND_COUNT);
    add_counts(record, "driver_jit", driver_jit_names, summary->driver_jit, DRIVER_JIT_COUNT);
    record_number(record, "maybe_compiling_ns", summary->maybe_compiling_ns);
    record_number(record, "contradicted", summary->contradicted);
    record_number(record, "unfinished", summary->unfinished);
    record_number(record, "truncated_logs", summary->truncated_logs);
    record_number(record, "problems", summary->problems.count);
    record_number(record, "unscanned_libraries", summary->unscanned_libraries);
    record_bool(record, "filtered", summary->filtered);
    add_clock(record, &summary->time);
    add_workers(record, summary);
    add_origins(record, &summary->by[BY_ORIGIN]);
    add_libraries(record, "libraries", &summary->by[BY_LIBRARY]);
    add_libraries(record, "static_nvrtc", &summary->by[BY_STATIC_NVRTC]);
    add_compilers(record, &summary->by[BY_COMPILER]);
    add_misses(record, summary);
    add_reasons(record, "bypasses", &summary->by[BY_BYPASS]);
    add_reasons(record, "store_faults", &summary->by[BY_STORE_FAULT]);
    snapshot_totals_add_json(record, &summary->snapshots);
    record_end_object(record);
    add_problems(record, &summary->problems);
}
