#include "tools/symbols/spans.h"

#include "tools/base/sort.h"

enum {
    MAX_OVERLAPPING = 16
};

void spans_release(struct spans *spans)
{
    free(spans->items);
    *spans = (struct spans){0};
}

void spans_add(struct spans *spans, struct span span)
{
    if (span.start && span.start < span.end)
        *ARRAY_PUSH(spans->items, spans->count) = span;
}

static int compare(const void *left, const void *right)
{
    const struct span *a = left, *b = right;
    return SORT_ORDER({a->start, b->start}, {a->value, b->value});
}

void spans_sort(struct spans *spans)
{
    SORT(spans->items, spans->count, compare);
}

const struct span *spans_find(const struct spans *spans, uint64_t address)
{
    size_t low = 0, high = spans->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (spans->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    for (size_t back = 1; back <= low && back <= MAX_OVERLAPPING; back++)
        if (address < spans->items[low - back].end)
            return &spans->items[low - back];
    return NULL;
}
