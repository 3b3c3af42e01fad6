#include "tools/report/summary.h"

#include "common/base/array.h"
#include "common/base/clock.h"
#include "tools/report/static_nvrtc.h"

#include <stdlib.h>

enum {
    SCAN_LIMIT_NS = 500 * 1000 * 1000 /* For all libraries together. */
};

static void tally_add(struct tally *tally, const struct event *event)
{
    tally->events++;
    tally->failures += event->result != 0;
    tally->verdicts[event->verdict] += event->kind == EVENT_LOAD;
    tally->cache[event->cache]++;
    tally->missed += event->cache == CACHE_USE_MISS || event->miss_cause;
    tally->waited_ns += event->waited_ns;
    tally->compiling_ns += event_compiling_ns(event);
    tally->saved_ns += event_saved_ns(event);
    tally->elapsed_ns += event_elapsed_ns(event);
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
    total->waited_ns += part->waited_ns;
    total->compiling_ns += part->compiling_ns;
    total->saved_ns += part->saved_ns;
    total->elapsed_ns += part->elapsed_ns;
}

/* NULL when memory runs out. */
static struct group *group_add(struct grouping *grouping, struct group_key key,
                               const struct event *event, struct reading *reading)
{
    uint32_t number = intern_add(&grouping->keys, view_of(&key, sizeof(key)));
    if (number > grouping->count) {
        struct group *group = ARRAY_PUSH(grouping->groups, grouping->count);
        if (group)
            *group = (struct group){.key = key, .first_seen = number};
    }
    if (!number || number > grouping->count) {
        reading->out_of_memory = true;
        return NULL;
    }
    tally_add(&grouping->groups[number - 1].tally, event);
    return &grouping->groups[number - 1];
}

static struct group_key failure_key(const struct event *event)
{
    return (struct group_key){
        .owner = event->owner,
        .file = event->file,
        .reason = event->reason,
        .subject = event->kind == EVENT_LOAD ? event->lookups.failed_kernel : event->name,
        .compiler = event->compiler,
        .device = event->device,
        .holds = event->holds,
        .result = event->result,
        .kind = event->kind,
        .predicted = event->predicted,
        .verdict = event->verdict,
    };
}

static void add_miss(struct grouping *by, const struct event *event, struct reading *reading)
{
    struct group_key key = {.reason = event->miss_cause};
    group_add(&by[BY_MISS], key, event, reading);
    key.subject = event->miss_detail;
    if (key.subject)
        group_add(&by[BY_MISS_DETAIL], key, event, reading);
}

static void add_to_groups(struct grouping *by, const struct event *event, struct reading *reading)
{
    if (event->kind == EVENT_LOAD) {
        group_add(&by[BY_LIBRARY], (struct group_key){.owner = event->owner}, event, reading);
    } else if (event->kind != EVENT_REGISTER) {
        struct group_key key = {.kind = event->kind, .compiler = event->compiler};
        group_add(&by[BY_COMPILER], key, event, reading);
    }

    struct group_key cause = {.reason =
                                  event->bypass_reason ? event->bypass_reason : event->reason};
    if (event->cache == CACHE_USE_BYPASS)
        group_add(&by[BY_BYPASS], cause, event, reading);
    else if (event->cache == CACHE_USE_MISS && event->reason && !event->result)
        group_add(&by[BY_STORE_FAULT], cause, event, reading);

    if (event->miss_cause)
        add_miss(by, event, reading);
    if (event->from_heap && event->owner)
        group_add(&by[BY_STATIC_NVRTC], (struct group_key){.owner = event->owner}, event, reading);
    if (event->contradicted) {
        struct group_key key = {
            .owner = event->owner, .predicted = event->predicted, .verdict = event->verdict};
        group_add(&by[BY_CONTRADICTION], key, event, reading);
    }
}

static void add_worker(struct summary *summary, const struct log_heading *heading,
                       const struct tally *tally, struct reading *reading)
{
    const uint64_t key[] = {heading->run, heading->host, heading->has_rank,
                            heading->has_rank ? heading->rank : summary->processes};
    uint32_t number = intern_add(&summary->worker_keys, view_of(key, sizeof(key)));
    if (number > summary->worker_count && ARRAY_PUSH(summary->workers, summary->worker_count)) {
        summary->workers[summary->worker_count - 1].heading = *heading;
        summary->rank_count += heading->has_rank;
    }
    if (!number || number > summary->worker_count ||
        (heading->host && !intern_add(&summary->hosts, view_of(&heading->host, sizeof(name_id))))) {
        reading->out_of_memory = true;
        return;
    }
    summary->workers[number - 1].processes++;
    tally_merge(&summary->workers[number - 1].tally, tally);
}

static void note_name(struct common_name *common, name_id name)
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

void summary_add(struct summary *summary, const struct process_log *log, struct reading *reading)
{
    note_name(&summary->command, log->heading.command);
    note_name(&summary->run, log->heading.run);
    if (log->driver_line.size)
        note_driver(summary, log);
    summary->processes++;
    summary->truncated_logs += log->truncated;

    struct tally own = {0};
    for (size_t i = 0; i < log->event_count; i++) {
        const struct event *event = &log->events[i];
        tally_add(&own, event);
        summary->kinds[event->kind]++;
        summary->driver_jit[event->driver_jit]++;
        if (event->driver_jit == DRIVER_JIT_UNKNOWN)
            summary->maybe_compiling_ns += event_elapsed_ns(event);
        summary->contradicted += event->contradicted;
        summary->unfinished += event->unfinished;
        if (event->kind == EVENT_LOAD && event->verdict != VERDICT_UNKNOWN && !event->observed)
            summary->only_predicted[event->verdict]++;
        add_to_groups(summary->by, event, reading);
        if (event->result)
            group_add(&summary->by[BY_FAILURE], failure_key(event), event, reading);
    }
    tally_merge(&summary->total, &own);
    add_worker(summary, &log->heading, &own, reading);
}

static int compare_groups(const void *left, const void *right)
{
    const struct group *a = left;
    const struct group *b = right;
    const uint64_t keys[][2] = {
        {a->key.kind == EVENT_LOAD, b->key.kind == EVENT_LOAD}, /* Programs retry compiles. */
        {a->tally.failures, b->tally.failures},
        {a->tally.compiling_ns, b->tally.compiling_ns},
        {a->tally.verdicts[VERDICT_PTX_JIT], b->tally.verdicts[VERDICT_PTX_JIT]},
        {a->tally.events, b->tally.events},
        {b->first_seen, a->first_seen},
    };
    for (size_t i = 0; i < ARRAY_COUNT(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] > keys[i][1] ? -1 : 1;
    return 0;
}

static int compare_workers(const void *left, const void *right)
{
    const struct worker *a = left;
    const struct worker *b = right;
    if (a->tally.elapsed_ns != b->tally.elapsed_ns)
        return a->tally.elapsed_ns > b->tally.elapsed_ns ? -1 : 1;
    return (a->heading.start_us > b->heading.start_us) -
           (a->heading.start_us < b->heading.start_us);
}

void summary_rank(struct summary *summary)
{
    if (summary->worker_count)
        qsort(summary->workers, summary->worker_count, sizeof(*summary->workers), compare_workers);
    for (struct grouping *by = summary->by; by < summary->by + GROUPING_COUNT; by++) {
        intern_release(&by->keys);
        if (by->count)
            qsort(by->groups, by->count, sizeof(*by->groups), compare_groups);
    }
}

void summary_find_static_nvrtc(struct summary *summary, const struct reading *reading)
{
    struct grouping *owners = &summary->by[BY_STATIC_NVRTC];
    uint64_t deadline_ns = clock_monotonic_ns() + SCAN_LIMIT_NS;
    size_t kept = 0;
    for (size_t i = 0; i < owners->count; i++) {
        enum static_nvrtc answer =
            static_nvrtc_scan(reading_text(reading, owners->groups[i].key.owner), deadline_ns);
        summary->unscanned_libraries += answer == STATIC_NVRTC_OUT_OF_TIME;
        if (answer == STATIC_NVRTC_FOUND)
            owners->groups[kept++] = owners->groups[i];
    }
    owners->count = kept;
}

const struct group *summary_next_detail(const struct summary *summary, name_id cause,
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
    free(summary->workers);
    for (struct grouping *by = summary->by; by < summary->by + GROUPING_COUNT; by++) {
        intern_release(&by->keys);
        free(by->groups);
    }
}
