/* The totals of a report, gathered event by event. Its strings are names (see names.h). A zeroed
 * summary is empty. */
#pragma once

#include "tools/logs/process_log.h"
#include "tools/logs/variants.h"
#include "tools/summary/clock_time.h"
#include "tools/summary/snapshot_totals.h"

/* What the events of one group have in common. Fields that a grouping ignores are 0. It is
 * compared as bytes, so it must have no padding. */
struct group_key {
    const char *owner, *file, *reason, *subject, *compiler, *device, *holds;
    const char *origin; /* Its title; see origin.h. */
    const char *error;  /* See result_text.h. */
    int32_t result;
    uint32_t kind, predicted, verdict;
};

struct tally {
    uint64_t events;
    uint64_t failures;
    uint64_t verdicts[VERDICT_COUNT];
    uint64_t cache[CACHE_USE_COUNT];
    uint64_t missed;  /* The misses, and the look-ups that found nothing in readonly mode. */
    uint64_t repeats; /* See struct event. */
    uint64_t compiling_ns;
    uint64_t steps_ns; /* Compiling in the steps of an nvcc, which `compiling_ns` leaves out. */
    uint64_t waited_ns;
    uint64_t remote_ns;
    uint64_t saved_ns;
    uint64_t elapsed_ns; /* In the calls, whether they compiled, waited or only loaded. */
};

struct group {
    struct group_key key;
    struct tally tally;
    size_t first_seen;
};

struct grouping {
    struct intern keys;
    struct group *groups;
    size_t count;
};

enum grouping_name {
    BY_LIBRARY,       /* Loads, by owner. */
    BY_ORIGIN,        /* Loads, by origin. */
    BY_SUSPECT,       /* What --fail-on may object to: by origin, owner, and file or program. */
    BY_COMPILER,      /* Compiles and links, by kind and compiler. */
    BY_BYPASS,        /* By reason. */
    BY_STORE_FAULT,   /* Misses that name a reason, by it. */
    BY_FAILURE,       /* By all of the key; the subject is the kernel, or the compile's name. */
    BY_CONTRADICTION, /* By owner, prediction and verdict. */
    BY_MISS,          /* By cause, in the key's `reason`. */
    BY_MISS_DETAIL,   /* The same, and by detail, in `subject`. */
    BY_VARIANT,       /* The misses that are variants (see variants.h), by cause. */
    BY_STATIC_NVRTC,  /* Loads from the heap, by owner. See summary_find_static_nvrtc. */
    GROUPING_COUNT
};

/* What a report's heading says: the first process's, and whether any other differs. */
struct common_name {
    const char *name;
    bool varies;
};

/* The processes of one rank on one host, or one process that has no rank. */
struct worker {
    struct log_heading heading; /* Of the first. */
    uint64_t processes;         /* That have a log of their own. */
    struct tally tally;
};

struct summary {
    struct intern worker_keys, hosts;
    struct keyed_rows pids; /* A struct seen_process for each run, host and pid. */
    struct worker *workers; /* When ranked, the slowest is first. */
    size_t worker_count;
    size_t current_worker; /* The index of the one whose log is being read. */
    size_t rank_count;     /* Of the workers that have a rank. */
    bool filtered;
    uint64_t filtered_out; /* Events of the processes that were kept. */
    struct common_name command, run, devices, switches;
    uint64_t filtered_processes;
    uint64_t driver_version;
    bool driver_version_varies;
    bool some_lack_switches; /* Of the processes that reached the driver. */
    uint64_t processes;
    uint64_t truncated_logs;
    struct tally total;
    struct clock_time time;
    const char *tool_command; /* That of the first `jitlens run`, or NULL. */
    uint64_t kinds[LOG_EVENT_KIND_COUNT];
    uint64_t driver_jit[DRIVER_JIT_COUNT];
    uint64_t maybe_compiling_ns; /* In the loads that count as DRIVER_JIT_UNKNOWN. */
    uint64_t only_predicted[VERDICT_COUNT];
    uint64_t contradicted;
    uint64_t unfinished;
    uint64_t unscanned_libraries;
    struct grouping by[GROUPING_COUNT];
    const char *current_run; /* That of the log that is being read. */
    struct variants variants;
    struct snapshot_totals snapshots;
    struct log_problems problems;
};

void tally_merge(struct tally *total, const struct tally *part);

/* Call the first for each log, and then the second for each of that log's events. */
void summary_add_log(struct summary *summary, const struct process_log *log);
void summary_add_event(struct summary *summary, const struct event *event);

/* Adds the selected logs with all their events, and ranks the summary. */
void summary_read(struct summary *summary, struct log_selection selection);

/* Puts the groups that matter most first. No log may be added afterwards. */
void summary_rank(struct summary *summary);

/* After summary_rank: reads the owners in BY_STATIC_NVRTC, and keeps those that hold an NVRTC. */
void summary_find_static_nvrtc(struct summary *summary);

/* How many of the misses with this cause are variants. */
uint64_t summary_count_variants(const struct summary *summary, const char *cause);

/* The next group of BY_MISS_DETAIL for `cause`, or NULL. `previous` is NULL at first. */
const struct group *summary_next_detail(const struct summary *summary, const char *cause,
                                        const struct group *previous);

void summary_release(struct summary *summary);
