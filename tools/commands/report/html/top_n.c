#include "tools/commands/report/html/top_n.h"

#include "tools/base/sort.h"

static int compare_items(const void *left, const void *right)
{
    const struct top_n_item *a = left;
    const struct top_n_item *b = right;
    return SORT_ORDER({b->rank, a->rank}, {a->serial, b->serial});
}

void top_n_settle(struct top_n *list)
{
    SORT(list->items, list->count, compare_items);
    while (list->count > TOP_N_MAX_ITEMS || list->size_bytes > TOP_N_MAX_BYTES) {
        struct top_n_item *last = &list->items[--list->count];
        list->least_rank = last->rank + (last->rank < UINT64_MAX);
        list->size_bytes -= last->size_bytes;
        free(last->text);
    }
}

void top_n_add(struct top_n *list, uint64_t rank, struct view text)
{
    if (text.size > TOP_N_MAX_BYTES)
        return;
    char *copy = strndup((const char *)text.data, text.size);
    *ARRAY_PUSH(list->items, list->count) =
        (struct top_n_item){rank, list->added++, copy, text.size};
    list->size_bytes += text.size;

    /* Sorting only at twice the limits spreads its cost over many additions. */
    if (list->count / 2 >= TOP_N_MAX_ITEMS || list->size_bytes / 2 >= TOP_N_MAX_BYTES)
        top_n_settle(list);
}

void top_n_release(struct top_n *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i].text);
    free(list->items);
    *list = (struct top_n){0};
}
