#include "tools/report/filter.h"

#include "common/base/array.h"
#include "common/base/text.h"
#include "tools/commands.h"
#include "tools/options.h"
#include "tools/report/choices.h"

#include <fnmatch.h>
#include <stdlib.h>

/* False if `list` is malformed. */
static bool find_number(const char *list, uint64_t number, bool *found)
{
    struct view rest = view_of_string(list);
    bool any = false;
    *found = false;
    for (struct view range; choices_next(&rest, &range); any = true) {
        struct view start;
        uint64_t first;
        uint64_t last;
        bool is_range = memchr(range.data, '-', range.size) != NULL;
        text_next_field(&range, '-', &start);
        if (!text_parse_u64(start, &first) || !text_parse_u64(is_range ? range : start, &last) ||
            last < first)
            return false;
        *found |= first <= number && number <= last;
    }
    return any;
}

static int set_once(const char *option, const char *value, const char **field)
{
    if (!*value || *field)
        return command_error("%s needs exactly one value", option);
    *field = value;
    return EXIT_FINE;
}

static int set_numbers(const char *option, const char *value, const char **field)
{
    bool found;
    if (!find_number(value, 0, &found))
        return command_error("%s is '%s', expected numbers such as 3 or 0,4-7", option, value);
    return set_once(option, value, field);
}

static int parse_verdicts(const char *list, unsigned *chosen)
{
    const char *names[VERDICT_COUNT];
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        names[verdict] = verdict_name(verdict);
    return choices_parse("--verdict", list, names, VERDICT_COUNT, chosen);
}

bool filter_take_option(struct filter *filter, char ***next, int *exit_code)
{
    const char *value;
    if (options_take_value(next, "--library", &value))
        *exit_code = set_once("--library", value, &filter->library);
    else if (options_take_value(next, "--kernel", &value))
        *exit_code = set_once("--kernel", value, &filter->kernel);
    else if (options_take_value(next, "--host", &value))
        *exit_code = set_once("--host", value, &filter->host);
    else if (options_take_value(next, "--rank", &value))
        *exit_code = set_numbers("--rank", value, &filter->ranks);
    else if (options_take_value(next, "--pid", &value))
        *exit_code = set_numbers("--pid", value, &filter->pids);
    else if (options_take_value(next, "--verdict", &value))
        *exit_code = parse_verdicts(value, &filter->verdicts);
    else if (options_take_value(next, "--cache", &value))
        *exit_code =
            choices_parse("--cache", value, cache_use_names, CACHE_USE_COUNT, &filter->cache_uses);
    else if (options_take_value(next, "--kind", &value))
        *exit_code =
            choices_parse("--kind", value, event_kind_names, EVENT_KIND_COUNT, &filter->kinds);
    else if (options_take_value(next, "--min-time", &value))
        *exit_code = options_parse_duration("--min-time", value, &filter->min_time_ns);
    else
        return false;
    filter->is_set = true;
    return true;
}

static bool matches(const char *pattern, const char *name)
{
    if (!pattern || !name)
        return !pattern;
    if (strcasestr(name, pattern))
        return true;
    const char *slash = strrchr(name, '/');
    return fnmatch(pattern, name, FNM_CASEFOLD) == 0 ||
           (slash && fnmatch(pattern, slash + 1, FNM_CASEFOLD) == 0);
}

static bool is_listed(const char *list, uint64_t number)
{
    bool found;
    return !list || (find_number(list, number, &found) && found);
}

bool filter_keeps_process(const struct filter *filter, const struct log_heading *heading,
                          const struct reading *reading)
{
    return (heading->has_rank || !filter->ranks) && is_listed(filter->ranks, heading->rank) &&
           is_listed(filter->pids, heading->pid) &&
           matches(filter->host, reading_text(reading, heading->host));
}

static bool has_kernel(const char *pattern, const struct event *event,
                       const struct process_log *log, struct reading *reading)
{
    for (uint32_t link = event->lookups.first_kernel; link; link = log->kernels[link - 1].next) {
        name_id kernel = log->kernels[link - 1].name;
        if (matches(pattern, reading_text(reading, kernel)) ||
            matches(pattern, reading_text(reading, reading_demangled(reading, kernel))))
            return true;
    }
    return matches(pattern, reading_text(reading, event->name));
}

static bool is_chosen(unsigned chosen, unsigned value)
{
    return !chosen || chosen >> value & 1;
}

static bool keeps(const struct filter *filter, const struct event *event,
                  const struct process_log *log, struct reading *reading)
{
    return is_chosen(filter->kinds, event->kind) && is_chosen(filter->cache_uses, event->cache) &&
           (event->kind == EVENT_LOAD || !filter->verdicts) &&
           is_chosen(filter->verdicts, event->verdict) &&
           event_elapsed_ns(event) >= filter->min_time_ns &&
           matches(filter->library, reading_text(reading, event->owner)) &&
           (!filter->kernel || has_kernel(filter->kernel, event, log, reading));
}

void filter_events(const struct filter *filter, struct process_log *log, struct reading *reading)
{
    if (!filter->is_set)
        return;
    size_t kept = 0;
    for (size_t i = 0; i < log->event_count; i++) {
        struct event event = log->events[i];
        if (keeps(filter, &event, log, reading)) {
            log->events[i] = log->events[kept];
            log->events[kept++] = event;
        }
    }
    log->filtered_count = log->event_count - kept;
    log->event_count = kept;
}
