#include "tools/html/shortlist.h"

#include "common/base/array.h"

#include <stdlib.h>

static int compare_items(const void *left, const void *right)
{
    const struct shortlist_item *a = left;
    const struct shortlist_item *b = right;
    if (a->rank != b->rank)
        return a->rank > b->rank ? -1 : 1;
    return (a->serial > b->serial) - (a->serial < b->serial);
}

void shortlist_settle(struct shortlist *list)
{
    if (list->count)
        qsort(list->items, list->count, sizeof(*list->items), compare_items);
    while (list->count > SHORTLIST_MAX_ITEMS || list->size_bytes > SHORTLIST_MAX_BYTES) {
        struct shortlist_item *last = &list->items[--list->count];
        list->least_rank = last->rank + (last->rank < UINT64_MAX);
        list->size_bytes -= last->size_bytes;
        free(last->text);
    }
}

bool shortlist_add(struct shortlist *list, uint64_t rank, struct view text)
{
    if (text.size > SHORTLIST_MAX_BYTES)
        return true;
    char *copy = strndup((const char *)text.data, text.size);
    struct shortlist_item *item = copy ? ARRAY_PUSH(list->items, list->count) : NULL;
    if (!item) {
        free(copy);
        return false;
    }
    *item = (struct shortlist_item){rank, list->added++, copy, text.size};
    list->size_bytes += text.size;

    /* Sorting only at twice the limits spreads its cost over many additions. */
    if (list->count / 2 >= SHORTLIST_MAX_ITEMS || list->size_bytes / 2 >= SHORTLIST_MAX_BYTES)
        shortlist_settle(list);
    return true;
}

void shortlist_release(struct shortlist *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i].text);
    free(list->items);
    *list = (struct shortlist){0};
}
