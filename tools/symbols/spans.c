#include "tools/symbols/spans.h"

#include "common/base/array.h"

#include <stdlib.h>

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
    if (span.start == 0 || span.end <= span.start)
        return;
    struct span *added = ARRAY_PUSH(spans->items, spans->count);
    if (added)
        *added = span;
}

static int compare(const void *left, const void *right)
{
    const struct span *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->value > b->value) - (a->value < b->value);
}

void spans_sort(struct spans *spans)
{
    if (spans->count)
        qsort(spans->items, spans->count, sizeof(*spans->items), compare);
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
