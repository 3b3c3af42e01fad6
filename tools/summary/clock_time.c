#include "tools/summary/clock_time.h"

#include "tools/base/names.h"

static void add_record(struct periods *periods, const cJSON *record)
{
    periods_add(periods, json_u64(record, LOG_FIELD(start_us)),
                json_u64(record, LOG_FIELD(elapsed_ns)));
}

void clock_time_add_run(struct clock_time *time, const cJSON *record)
{
    add_record(&time->running, record);
    add_record(&time->running_or_saving, record);
}

void clock_time_add_snapshot(struct clock_time *time, const cJSON *record)
{
    bool is_save = strcmp(name_or(json_string(record, LOG_FIELD(action)), ""), "save") == 0;
    add_record(is_save ? &time->running_or_saving : &time->restoring, record);
}

void clock_time_add_event(struct clock_time *time, const struct event *event)
{
    periods_add(&time->remote, event->start_us, event->remote_ns);
    periods_add(&time->waiting, event->start_us, event->waited_ns);
    periods_add(&time->compiling, event_compile_start_us(event), event->compiling_ns);
}

static uint64_t settle(struct periods *periods)
{
    uint64_t length_ns = periods_length_ns(periods, 0);
    periods_release(periods);
    return length_ns;
}

void clock_time_settle(struct clock_time *time)
{
    /* A run's record covers the restore and any saves beside the program, but not the last save. */
    uint64_t running_ns = settle(&time->running);
    uint64_t with_saves_ns = settle(&time->running_or_saving);
    uint64_t restoring_ns = settle(&time->restoring);
    time->wall_ns = running_ns ? with_saves_ns : 0;
    time->snapshot_ns = running_ns ? restoring_ns + with_saves_ns - running_ns : 0;
    time->compiling_ns = settle(&time->compiling);
    time->waited_ns = settle(&time->waiting);
    time->remote_ns = settle(&time->remote);
}
