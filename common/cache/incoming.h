/* Entry files while they are written. A writer locks its file, which tells that it is alive. */
#pragma once

#include "common/cache/disk.h"

struct incoming {
    struct buffer path;
    struct disk_file file;
};

/* Writes a new file. Call incoming_close either way. */
enum reason incoming_write(struct incoming *incoming, const char *root, struct view bytes);

/* Removes the file, unless it was renamed. */
void incoming_close(struct incoming *incoming, bool was_renamed);

/* Removes the files of writers that died, and gives their number. */
uint64_t incoming_sweep(const char *root);
