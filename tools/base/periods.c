#include "tools/base/periods.h"

#include "tools/base/sort.h"

#include <sys/param.h>

void periods_add(struct periods *periods, uint64_t start_us, uint64_t length_ns)
{
    struct time_span span = {start_us * 1000, start_us * 1000 + length_ns};
    if (!start_us || span.end_ns < span.start_ns)
        periods->unplaced_ns += length_ns;
    else if (length_ns)
        *ARRAY_PUSH(periods->items, periods->count) = span;
}

static int compare_starts(const void *left, const void *right)
{
    const struct time_span *a = left, *b = right;
    return SORT_ORDER({a->start_ns, b->start_ns});
}

uint64_t periods_length_ns(struct periods *periods, uint64_t pause_ns)
{
    SORT(periods->items, periods->count, compare_starts);
    uint64_t length_ns = periods->unplaced_ns, reached_ns = 0;
    for (size_t i = 0; i < periods->count; i++) {
        struct time_span span = periods->items[i];
        if (!i || (span.start_ns > reached_ns && span.start_ns - reached_ns > pause_ns))
            reached_ns = span.start_ns;
        length_ns += MAX(span.end_ns, reached_ns) - reached_ns;
        reached_ns = MAX(span.end_ns, reached_ns);
    }
    return length_ns;
}

void periods_release(struct periods *periods)
{
    free(periods->items);
    *periods = (struct periods){0};
}
