/* The files that JITLENS_SEEDS stands for. A zeroed list is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct seed_paths {
    char **items;
    size_t count;
};

/* A folder stands for the seeds directly in it, by name, less hidden ones. Any other path stands
 * for itself, as does a folder with no seed, so that reading it tells what is wrong. False when
 * memory runs out. */
bool seed_paths_find(struct seed_paths *paths, const char *setting);
void seed_paths_release(struct seed_paths *paths);
