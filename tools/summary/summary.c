#include "tools/summary/summary.h"

#include "common/base/clock.h"
#include "tools/base/sort.h"
#include "tools/logs/origin.h"
#include "tools/logs/result_text.h"
#include "tools/summary/static_nvrtc.h"

enum {
    SCAN_LIMIT_NS = 500 * 1000 * 1000 /* For all libraries together. */
};

static void tally_add(struct tally *tally, const struct event *event)
{
    tally->events++;
    tally->failures += event->result != 0;
    tally->verdicts[event->verdict] += event->kind == LOG_LOAD;
    tally->cache[event->cache]++;
    tally->missed += event->cache == CACHE_MISS || event->miss_cause;
    tally->repeats += event->is_repeat;
    tally->waited_ns += event->waited_ns;
    tally->remote_ns += event->remote_ns;
    tally->compiling_ns += event->compiling_ns;
    tally->saved_ns += event->saved_ns;
    tally->steps_ns += event->step_ns;
    tally->elapsed_ns += event->is_step ? 0 : event->elapsed_ns;
}

void tally_merge(struct tally *total, const struct tally *part)
{
    total->events += part->events;
    total->failures += part->failures;
    for (size_t i = 0; i < VERDICT_COUNT; i++)
        total->verdicts[i] += part->verdicts[i];
    for (size_t i = 0; i < CACHE_USE_COUNT; i++)
        total->cache[i] += part->cache[i];
    total->missed += part->missed;
    total->repeats += part->repeats;
    total->waited_ns += part->waited_ns;
    total->remote_ns += part->remote_ns;
    total->compiling_ns += part->compiling_ns;
    total->steps_ns += part->steps_ns;
    total->saved_ns += part->saved_ns;
    total->elapsed_ns += part->elapsed_ns;
}

static void group_add(struct grouping *grouping, struct group_key key, const struct event *event)
{
    uint32_t number = intern_add(&grouping->keys, view_of(&key, sizeof(key)));
    if (number > grouping->count)
        *ARRAY_PUSH(grouping->groups, grouping->count) =
            (struct group){.key = key, .first_seen = number};
    tally_add(&grouping->groups[number - 1].tally, event);
}

static struct group_key failure_key(const struct event *event)
{
    return (struct group_key){
        .owner = event->owner,
        .file = event->file,
        .reason = event->reason,
        .subject = event->kind == LOG_LOAD ? event->failed_kernel : event->name,
        .compiler = event->compiler,
        .device = event->device,
        .holds = event_holdings(event),
        .origin = origin_of_event(event).title,
        .error = result_text(json_string(event->record, LOG_FIELD(api)), event->result),
        .result = event->result,
        .kind = event->kind,
        .predicted = event->predicted,
        .verdict = event->verdict,
    };
}

static void add_miss(struct grouping *by, const struct event *event)
{
    struct group_key key = {.reason = event->miss_cause};
    group_add(&by[BY_MISS], key, event);
    key.subject = event->miss_detail;
    if (key.subject)
        group_add(&by[BY_MISS_DETAIL], key, event);
}

static void add_suspect(struct grouping *by, const struct event *event)
{
    bool is_fine = event->kind != LOG_LOAD || event->verdict == VERDICT_SASS;
    if (is_fine && !event->result && (event->cache == CACHE_NONE || event->cache == CACHE_HIT))
        return;
    struct origin origin = origin_of_event(event);
    struct group_key key = {.origin = origin.title,
                            .owner = name_or(origin.path, event->owner),
                            .file = event->is_program ? event->name : event->file};
    group_add(&by[BY_SUSPECT], key, event);
}

static void add_to_groups(struct grouping *by, const struct event *event)
{
    if (event->kind == LOG_LOAD) {
        group_add(&by[BY_LIBRARY], (struct group_key){.owner = event->owner}, event);
        group_add(&by[BY_ORIGIN], (struct group_key){.origin = origin_of_event(event).title},
                  event);
    } else if (event->kind != LOG_REGISTER) {
        struct group_key key = {.kind = event->kind, .compiler = event->compiler};
        group_add(&by[BY_COMPILER], key, event);
    }

    struct group_key cause = {.reason =
                                  event->bypass_reason ? event->bypass_reason : event->reason};
    if (event->cache == CACHE_BYPASS)
        group_add(&by[BY_BYPASS], cause, event);
    else if (event->cache != CACHE_NONE && event->reason && !event->result)
        group_add(&by[BY_STORE_FAULT], cause, event);

    add_suspect(by, event);
    if (event->result && !event->is_step)
        group_add(&by[BY_FAILURE], failure_key(event), event);
    if (event->miss_cause)
        add_miss(by, event);
    if (event->from_heap && event->owner)
        group_add(&by[BY_STATIC_NVRTC], (struct group_key){.owner = event->owner}, event);
    if (event->contradicted) {
        struct group_key key = {
            .owner = event->owner, .predicted = event->predicted, .verdict = event->verdict};
        group_add(&by[BY_CONTRADICTION], key, event);
    }
}

struct seen_process {
    uint64_t number; /* Counts from 1. */
    bool has_own_log;
};

/* The log of compiler programs describes a process that may also have a log of its own. */
static uint64_t process_number(struct summary *summary, const struct log_heading *heading)
{
    const uint64_t key[] = {(uintptr_t)heading->run, (uintptr_t)heading->host, heading->pid};
    struct seen_process *seen = KEYED_ROW(&summary->pids, key, struct seen_process);
    if (!seen->number || (seen->has_own_log && !heading->is_for_programs))
        seen->number = ++summary->processes;
    seen->has_own_log |= !heading->is_for_programs;
    return seen->number;
}

static void add_worker(struct summary *summary, const struct log_heading *heading)
{
    uint64_t process = process_number(summary, heading);
    const uint64_t key[] = {(uintptr_t)heading->run, (uintptr_t)heading->host, heading->has_rank,
                            heading->has_rank ? heading->rank : process};
    summary->current_worker = intern_add(&summary->worker_keys, view_of(key, sizeof(key))) - 1;
    if (summary->current_worker == summary->worker_count) {
        ARRAY_PUSH(summary->workers, summary->worker_count)->heading = *heading;
        summary->rank_count += heading->has_rank;
    }
    summary->workers[summary->current_worker].processes += !heading->is_for_programs;
    if (heading->host)
        intern_add(&summary->hosts, view_of_string(heading->host));
}

static void note_name(struct common_name *common, const char *name)
{
    if (!common->name)
        common->name = name;
    common->varies |= name && name != common->name;
}

static void note_driver(struct summary *summary, const struct process_log *log)
{
    note_name(&summary->devices, log->devices);
    note_name(&summary->switches, log->switches);
    summary->some_lack_switches |= !log->switches;
    summary->switches.varies |= summary->switches.name && summary->some_lack_switches;
    if (!summary->driver_version)
        summary->driver_version = log->driver_version;
    summary->driver_version_varies |= log->driver_version != summary->driver_version;
}

void summary_add_log(struct summary *summary, const struct process_log *log)
{
    const cJSON *record;
    cJSON_ArrayForEach(record, log->records[LOG_SNAPSHOT])
    {
        snapshot_totals_add(&summary->snapshots, record);
        clock_time_add_snapshot(&summary->time, record);
    }
    cJSON_ArrayForEach(record, log->records[LOG_RUN]) clock_time_add_run(&summary->time, record);
    if (!summary->time.start_us)
        summary->time.start_us = log->heading.start_us;
    if (log->records[LOG_RUN])
        summary->tool_command = name_or(summary->tool_command, log->heading.command);
    if (log->heading.is_tool)
        return;
    summary->current_run = log->heading.run;
    note_name(&summary->command, log->heading.command);
    note_name(&summary->run, log->heading.run);
    if (log->records[LOG_DRIVER])
        note_driver(summary, log);
    summary->truncated_logs += log->truncated;
    add_worker(summary, &log->heading);
}

void summary_add_event(struct summary *summary, const struct event *event)
{
    tally_add(&summary->total, event);
    tally_add(&summary->workers[summary->current_worker].tally, event);
    clock_time_add_event(&summary->time, event);
    summary->kinds[event->kind]++;
    summary->driver_jit[event->driver_jit]++;
    if (event->driver_jit == DRIVER_JIT_UNKNOWN)
        summary->maybe_compiling_ns += event->elapsed_ns;
    summary->contradicted += event->contradicted;
    summary->unfinished += event->unfinished;
    if (event->kind == LOG_LOAD && event->verdict != VERDICT_UNKNOWN && !event->observed)
        summary->only_predicted[event->verdict]++;
    add_to_groups(summary->by, event);
    if (variants_note(&summary->variants, summary->current_run, event))
        group_add(&summary->by[BY_VARIANT], (struct group_key){.reason = event->miss_cause}, event);
}

void summary_read(struct summary *summary, struct log_selection selection)
{
    struct log_set set = log_set_find(selection, &summary->problems);
    for (size_t i = 0; i < set.count; i++) {
        struct process_log log;
        if (process_log_open(&log, &set.files[i], &summary->problems)) {
            summary_add_log(summary, &log);
            for (struct event event; process_log_next(&log, &event);)
                summary_add_event(summary, &event);
        }
        process_log_close(&log);
    }
    free(set.files);
    summary_rank(summary);
}

/* Loads come first, since a program may recover from a failed compile. */
static int compare_groups(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    return SORT_ORDER({b->key.kind == LOG_LOAD, a->key.kind == LOG_LOAD},
                      {b->tally.failures, a->tally.failures},
                      {b->tally.compiling_ns, a->tally.compiling_ns},
                      {b->tally.verdicts[VERDICT_PTX_JIT], a->tally.verdicts[VERDICT_PTX_JIT]},
                      {b->tally.events, a->tally.events}, {a->first_seen, b->first_seen});
}

static int compare_workers(const void *left, const void *right)
{
    const struct worker *a = left, *b = right;
    return SORT_ORDER({b->tally.elapsed_ns, a->tally.elapsed_ns},
                      {a->heading.start_us, b->heading.start_us});
}

void summary_rank(struct summary *summary)
{
    clock_time_settle(&summary->time);
    SORT(summary->workers, summary->worker_count, compare_workers);
    for (struct grouping *by = summary->by; by < summary->by + GROUPING_COUNT; by++)
        SORT(by->groups, by->count, compare_groups);
}

void summary_find_static_nvrtc(struct summary *summary)
{
    struct grouping *owners = &summary->by[BY_STATIC_NVRTC];
    uint64_t deadline_ns = clock_monotonic_ns() + SCAN_LIMIT_NS;
    size_t kept = 0;
    for (size_t i = 0; i < owners->count; i++) {
        enum static_nvrtc answer = static_nvrtc_scan(owners->groups[i].key.owner, deadline_ns);
        summary->unscanned_libraries += answer == STATIC_NVRTC_OUT_OF_TIME;
        if (answer == STATIC_NVRTC_FOUND)
            owners->groups[kept++] = owners->groups[i];
    }
    owners->count = kept;
}

uint64_t summary_count_variants(const struct summary *summary, const char *cause)
{
    const struct grouping *variants = &summary->by[BY_VARIANT];
    for (size_t i = 0; i < variants->count; i++)
        if (variants->groups[i].key.reason == cause)
            return variants->groups[i].tally.events;
    return 0;
}

const struct group *summary_next_detail(const struct summary *summary, const char *cause,
                                        const struct group *previous)
{
    const struct grouping *details = &summary->by[BY_MISS_DETAIL];
    for (size_t i = previous ? (size_t)(previous - details->groups) + 1 : 0; i < details->count;
         i++)
        if (details->groups[i].key.reason == cause)
            return &details->groups[i];
    return NULL;
}

void summary_release(struct summary *summary)
{
    intern_release(&summary->worker_keys);
    intern_release(&summary->hosts);
    keyed_rows_release(&summary->pids);
    free(summary->workers);
    variants_release(&summary->variants);
    snapshot_totals_release(&summary->snapshots);
    for (struct grouping *by = summary->by; by < summary->by + GROUPING_COUNT; by++) {
        intern_release(&by->keys);
        free(by->groups);
    }
}
