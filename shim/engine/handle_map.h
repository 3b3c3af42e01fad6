/* From the application's handles to what we know of them. The caller holds the engine's lock. */
#pragma once

#include <stddef.h>

/* The first member of what is kept, so that adding it cannot fail. */
struct handle_node {
    struct handle_node *next;
    const void *handle;
};

struct handle_map {
    struct handle_node *buckets[1024];
};

/* These give the node, or NULL. */
void *handle_map_find(struct handle_map *map, const void *handle);
void *handle_map_take(struct handle_map *map, const void *handle);

/* Gives the node that this one displaces, or NULL. */
void *handle_map_put(struct handle_map *map, const void *handle, struct handle_node *node);
