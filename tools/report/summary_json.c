#include "tools/report/summary_json.h"

void json_add_nullable(struct record *record, const char *name, const char *value)
{
    if (value)
        record_string(record, name, value);
    else
        record_null(record, name);
}

static void add_counts(struct record *record, const char *name, const char *const *names,
                       const uint64_t *counts, size_t count)
{
    record_begin_object(record, name);
    for (size_t i = 0; i < count; i++)
        if (names[i])
            record_number(record, names[i], counts[i]);
    record_end_object(record);
}

static void add_verdicts(struct record *record, const char *name, const uint64_t *counts)
{
    record_begin_object(record, name);
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        record_number(record, verdict_name(verdict), counts[verdict]);
    record_end_object(record);
}

void summary_json_add_tally(struct record *record, const struct tally *tally)
{
    record_number(record, "events", tally->events);
    record_number(record, "failures", tally->failures);
    add_verdicts(record, "verdicts", tally->verdicts);
    add_counts(record, "cache", cache_use_names, tally->cache, CACHE_USE_COUNT);
    record_number(record, "compiling_ns", tally->compiling_ns);
    record_number(record, "waited_ns", tally->waited_ns);
    record_number(record, "saved_ns", tally->saved_ns);
    record_number(record, "elapsed_ns", tally->elapsed_ns);
}

static void add_libraries(struct record *record, const char *name, const struct grouping *libraries,
                          const struct reading *reading)
{
    record_begin_array(record, name);
    for (size_t i = 0; i < libraries->count; i++) {
        record_begin_object(record, NULL);
        summary_json_add_tally(record, &libraries->groups[i].tally);
        json_add_nullable(record, "owner", reading_text(reading, libraries->groups[i].key.owner));
        record_end_object(record);
    }
    record_end_array(record);
}

static void add_compilers(struct record *record, const struct grouping *compilers,
                          const struct reading *reading)
{
    record_begin_array(record, "compilers");
    for (size_t i = 0; i < compilers->count; i++) {
        const struct group *group = &compilers->groups[i];
        record_begin_object(record, NULL);
        record_string(record, "kind", event_kind_names[group->key.kind]);
        json_add_nullable(record, "compiler", reading_text(reading, group->key.compiler));
        summary_json_add_tally(record, &group->tally);
        record_end_object(record);
    }
    record_end_array(record);
}

static void add_workers(struct record *record, const struct summary *summary,
                        const struct reading *reading)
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
        json_add_nullable(record, "host", reading_text(reading, worker->heading.host));
        record_number(record, "processes", worker->processes);
        summary_json_add_tally(record, &worker->tally);
        record_end_object(record);
    }
    record_end_array(record);
}

static void add_details(struct record *record, const struct summary *summary, name_id cause,
                        const struct reading *reading)
{
    record_begin_array(record, "details");
    for (const struct group *group = NULL; (group = summary_next_detail(summary, cause, group));) {
        record_begin_object(record, NULL);
        record_string(record, "detail", reading_text(reading, group->key.subject));
        record_number(record, "events", group->tally.events);
        record_end_object(record);
    }
    record_end_array(record);
}

static void add_misses(struct record *record, const struct summary *summary,
                       const struct reading *reading)
{
    record_begin_array(record, "misses");
    for (size_t i = 0; i < summary->by[BY_MISS].count; i++) {
        const struct group *group = &summary->by[BY_MISS].groups[i];
        record_begin_object(record, NULL);
        record_string(record, "cause", reading_text(reading, group->key.reason));
        record_number(record, "events", group->tally.events);
        record_number(record, "compiling_ns", group->tally.compiling_ns);
        add_details(record, summary, group->key.reason, reading);
        record_end_object(record);
    }
    record_end_array(record);
}

static void add_reasons(struct record *record, const char *name, const struct grouping *reasons,
                        const struct reading *reading)
{
    record_begin_array(record, name);
    for (size_t i = 0; i < reasons->count; i++) {
        const char *reason = reading_text(reading, reasons->groups[i].key.reason);
        record_begin_object(record, NULL);
        record_number(record, "events", reasons->groups[i].tally.events);
        json_add_nullable(record, "reason", reason);
        json_add_nullable(record, "cause", reason ? reason_cause(reason_from_name(reason)) : NULL);
        record_end_object(record);
    }
    record_end_array(record);
}

static void add_problems(struct record *record, const struct reading *reading)
{
    record_begin_array(record, "problems");
    for (size_t i = 0; i < reading->problem_count && i < PROBLEMS_KEPT; i++) {
        const struct problem *problem = &reading->problems[i];
        record_begin_object(record, NULL);
        record_string(record, "file", reading_text(reading, problem->file));
        if (problem->offset != PROBLEM_IN_WHOLE_FILE)
            record_number(record, "offset", problem->offset);
        record_string(record, "message", reading_text(reading, problem->message));
        record_end_object(record);
    }
    record_end_array(record);
}

void summary_json_add(struct record *record, const struct summary *summary,
                      const struct reading *reading)
{
    record_begin_object(record, "summary");
    record_number(record, "processes", summary->processes);
    summary_json_add_tally(record, &summary->total);
    add_verdicts(record, "only_predicted", summary->only_predicted);
    add_counts(record, "kinds", event_kind_names, summary->kinds, EVENT_KIND_COUNT);
    add_counts(record, "driver_jit", driver_jit_names, summary->driver_jit, DRIVER_JIT_COUNT);
    record_number(record, "maybe_compiling_ns", summary->maybe_compiling_ns);
    record_number(record, "contradicted", summary->contradicted);
    record_number(record, "unfinished", summary->unfinished);
    record_number(record, "truncated_logs", summary->truncated_logs);
    record_number(record, "problems", reading->problem_count);
    record_number(record, "unscanned_libraries", summary->unscanned_libraries);
    record_bool(record, "filtered", summary->filtered);
    add_workers(record, summary, reading);
    add_libraries(record, "libraries", &summary->by[BY_LIBRARY], reading);
    add_libraries(record, "static_nvrtc", &summary->by[BY_STATIC_NVRTC], reading);
    add_compilers(record, &summary->by[BY_COMPILER], reading);
    add_misses(record, summary, reading);
    add_reasons(record, "bypasses", &summary->by[BY_BYPASS], reading);
    add_reasons(record, "store_faults", &summary->by[BY_STORE_FAULT], reading);
    record_end_object(record);
    add_problems(record, reading);
}
