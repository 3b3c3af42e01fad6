/* Which processes and events a report covers. A zeroed filter keeps all. */
#pragma once

#include "tools/logs/process_log.h"

struct filter {
    const char *library, *kernel, *host; /* A part of the name, or a shell pattern for all of it. */
    const char *ranks, *pids;            /* Such as "0,4-7". */
    unsigned verdicts, cache_uses, kinds; /* A bit for each value to keep. */
    uint64_t min_time_ns;
};

/* Parsers for an option table. Their target is a `const char *` of the filter. */
int filter_parse_name(const char *option, const char *value, void *target);
int filter_parse_numbers(const char *option, const char *value, void *target);

bool filter_is_set(const struct filter *filter);
bool filter_keeps_process(const struct filter *filter, const struct log_heading *heading);
bool filter_keeps_event(const struct filter *filter, const struct event *event);
