#include "shim/engine/handle_map.h"

#include "common/base/array.h"

#include <stdint.h>

/* The link that leads to the handle's node, or else the end of its bucket. */
static struct handle_node **locate(struct handle_map *map, const void *handle)
{
    uint64_t mixed = (uintptr_t)handle * 0x9E3779B97F4A7C15U;
    struct handle_node **link = &map->buckets[(mixed >> 32) % ARRAY_COUNT(map->buckets)];
    while (*link && (*link)->handle != handle)
        link = &(*link)->next;
    return link;
}

void *handle_map_find(struct handle_map *map, const void *handle)
{
    return *locate(map, handle);
}

void *handle_map_take(struct handle_map *map, const void *handle)
{
    struct handle_node **link = locate(map, handle);
    struct handle_node *node = *link;
    if (node)
        *link = node->next;
    return node;
}

void *handle_map_put(struct handle_map *map, const void *handle, struct handle_node *node)
{
    struct handle_node **link = locate(map, handle);
    struct handle_node *displaced = *link;
    *node = (struct handle_node){displaced ? displaced->next : NULL, handle};
    *link = node;
    return displaced;
}
