/* Which processes and events a report covers. A zeroed filter keeps all. */
#pragma once

#include "tools/report/process_log.h"

struct filter {
    const char *library, *kernel, *host; /* A part of the name, or a shell pattern for all of it. */
    const char *ranks, *pids;            /* Such as "0,4-7". */
    unsigned verdicts, cache_uses, kinds; /* A bit for each value to keep. */
    uint64_t min_time_ns;
    bool is_set;
};

/* Whether **next is one of the filters' options. If so, steps over it and sets *exit_code. */
bool filter_take_option(struct filter *filter, char ***next, int *exit_code);

bool filter_keeps_process(const struct filter *filter, const struct log_heading *heading,
                          const struct reading *reading);

/* Removes the other events from the log. */
void filter_events(const struct filter *filter, struct process_log *log, struct reading *reading);
