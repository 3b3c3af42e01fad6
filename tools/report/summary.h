/* The totals of a report, gathered log by log. A zeroed summary is empty. */
#pragma once

#include "tools/report/process_log.h"

/* What the events of one group have in common. Fields that a grouping ignores are 0. It is
 * compared as bytes, so every field has the same width. */
struct group_key {
    name_id owner, file, reason, subject, compiler, device, holds;
    int32_t result;
    uint32_t kind, predicted, verdict;
};

struct tally {
    uint64_t events;
    uint64_t failures;
    uint64_t verdicts[VERDICT_COUNT];
    uint64_t cache[CACHE_USE_COUNT];
    uint64_t missed; /* The misses, and the look-ups in vain of readonly mode. */
    uint64_t compiling_ns;
    uint64_t waited_ns;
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
    BY_COMPILER,      /* Compiles and links, by kind and compiler. */
    BY_BYPASS,        /* By reason. */
    BY_STORE_FAULT,   /* Misses that name a reason, by it. */
    BY_FAILURE,       /* By all of the key; the subject is the kernel, or the compile's name. */
    BY_CONTRADICTION, /* By owner, prediction and verdict. */
    BY_MISS,          /* By cause, which stands as the reason. */
    BY_MISS_DETAIL,   /* The same, and by the detail as the subject. */
    BY_STATIC_NVRTC,  /* Loads from the heap, by owner. See summary_find_static_nvrtc. */
    GROUPING_COUNT
};

/* What a report's heading says: the first process's, and whether any other differs. */
struct common_name {
    name_id name;
    bool varies;
};

/* The processes of one rank on one host, or one process that has no rank. */
struct worker {
    struct log_heading heading; /* Of the first. */
    uint64_t processes;
    struct tally tally;
};

struct summary {
    struct intern worker_keys, hosts;
    struct worker *workers; /* When ranked, the slowest is first. */
    size_t worker_count;
    size_t rank_count; /* Of the workers that have a rank. */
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
    uint64_t kinds[EVENT_KIND_COUNT];
    uint64_t driver_jit[DRIVER_JIT_COUNT];
    uint64_t maybe_compiling_ns; /* In the loads that count as DRIVER_JIT_UNKNOWN. */
    uint64_t only_predicted[VERDICT_COUNT];
    uint64_t contradicted;
    uint64_t unfinished;
    uint64_t unscanned_libraries;
    struct grouping by[GROUPING_COUNT];
};

void tally_merge(struct tally *total, const struct tally *part);

void summary_add(struct summary *summary, const struct process_log *log, struct reading *reading);

/* Puts the groups that matter most first. No log may be added afterwards. */
void summary_rank(struct summary *summary);

/* After summary_rank: reads the owners in BY_STATIC_NVRTC, and keeps those that hold an NVRTC. */
void summary_find_static_nvrtc(struct summary *summary, const struct reading *reading);

/* The next group of BY_MISS_DETAIL for `cause`, or NULL. `previous` is NULL at first. */
const struct group *summary_next_detail(const struct summary *summary, name_id cause,
                                        const struct group *previous);

void summary_release(struct summary *summary);
