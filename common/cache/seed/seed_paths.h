/* Expands JITLENS_SEEDS into a list of files. A zeroed list is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct seed_paths {
    char **items;
    size_t count;
};

/* A folder gives the seeds directly in it, sorted by name, except hidden ones. Any other path is
 * listed as it is, and so is a folder without seeds, so that opening it reports the fault. False
 * when memory runs out. */
bool seed_paths_find(struct seed_paths *paths, const char *setting);
void seed_paths_release(struct seed_paths *paths);
