/* A run's time as a clock on the wall shows it: work that ran in parallel counts once. */
#pragma once

#include "tools/base/periods.h"
#include "tools/logs/event.h"

/* Zeroed, it is empty. The figures are valid after clock_time_settle. */
struct clock_time {
    uint64_t start_us; /* Of the earliest log. */
    uint64_t wall_ns;  /* 0 unless `jitlens run` saw the program end. */
    uint64_t compiling_ns, waited_ns, remote_ns;
    uint64_t snapshot_ns; /* The part of `wall_ns` in which the job waited for its snapshot. */
    struct periods running, running_or_saving, restoring, compiling, waiting, remote;
};

/* These two take a record of the kind that they name. */
void clock_time_add_run(struct clock_time *time, const cJSON *record);
void clock_time_add_snapshot(struct clock_time *time, const cJSON *record);

void clock_time_add_event(struct clock_time *time, const struct event *event);

/* Whether a sum of times is clearly more than the clock showed for them. */
static inline bool clock_time_overlaps(uint64_t clock_ns, uint64_t summed_ns)
{
    return summed_ns > clock_ns + clock_ns / 20;
}

/* Works out the figures, and releases the rest. */
void clock_time_settle(struct clock_time *time);
