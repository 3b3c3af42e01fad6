#include "tools/commands/report/filter.h"

#include "common/base/text.h"
#include "tools/cli/options.h"
#include "tools/logs/origin.h"
#include "tools/symbols/demangle.h"

#include <fnmatch.h>

/* False if `list` is malformed. */
static bool find_number(const char *list, uint64_t number, bool *found)
{
    struct view rest = view_of_string(list);
    bool any = false;
    *found = false;
    for (struct view range; options_next_item(&rest, &range); any = true) {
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

int filter_parse_name(const char *option, const char *value, void *target)
{
    const char **field = (const char **)target;
    if (!*value || *field)
        return error_print("%s needs exactly one value", option);
    *field = value;
    return EXIT_FINE;
}

int filter_parse_numbers(const char *option, const char *value, void *target)
{
    bool found;
    if (!find_number(value, 0, &found))
        return error_print("%s is '%s', expected numbers such as 3 or 0,4-7", option, value);
    return filter_parse_name(option, value, target);
}

bool filter_is_set(const struct filter *filter)
{
    return filter->library || filter->kernel || filter->host || filter->ranks || filter->pids ||
           filter->verdicts || filter->cache_uses || filter->kinds || filter->min_time_ns;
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

bool filter_keeps_process(const struct filter *filter, const struct log_heading *heading)
{
    return (heading->has_rank || !filter->ranks) && is_listed(filter->ranks, heading->rank) &&
           is_listed(filter->pids, heading->pid) && matches(filter->host, heading->host);
}

static bool has_kernel(const char *pattern, const struct event *event)
{
    for (size_t i = 0; i < event->lookup_count; i++) {
        const char *kernel = event->lookups[i].kernel;
        if (matches(pattern, kernel) || matches(pattern, demangle_name(kernel)))
            return true;
    }
    return matches(pattern, event->name);
}

static bool has_library(const char *pattern, const struct event *event)
{
    return matches(pattern, event->owner) || matches(pattern, origin_of_event(event).title);
}

static bool is_chosen(unsigned chosen, unsigned value)
{
    return !chosen || chosen >> value & 1;
}

bool filter_keeps_event(const struct filter *filter, const struct event *event)
{
    return is_chosen(filter->kinds, event->kind) && is_chosen(filter->cache_uses, event->cache) &&
           (event->kind == LOG_LOAD || !filter->verdicts) &&
           is_chosen(filter->verdicts, event->verdict) &&
           event->elapsed_ns >= filter->min_time_ns && has_library(filter->library, event) &&
           (!filter->kernel || has_kernel(filter->kernel, event));
}
