/* A restore writes its files in a staging folder within the cache's root, and then moves them into
 * place. So no program sees half a file, a new folder appears with all of its files, and a restore
 * that is killed leaves only a hidden folder, which the next one removes. */
#pragma once

#include <stdbool.h>

struct staging {
    char *path;
    int fd; /* Locked, to show that its owner is alive. */
};

/* Removes the staging folders of dead restores. */
void staging_sweep(const char *root_path);

/* False, with errno, on failure. Call staging_close either way. */
bool staging_open(struct staging *staging, const char *root_path);

/* Moves all that the open `root` lacks into it, and replaces nothing. False, with errno, if a move
 * failed. */
bool staging_publish(const struct staging *staging, int root);

/* Removes what is left. */
void staging_close(struct staging *staging);
