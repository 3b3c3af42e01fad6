/* Entry files that are being written. A writer locks its file, to show that it is alive. */
#pragma once

#include "common/cache/local/disk.h"

struct incoming {
    struct buffer path;
    struct disk_file file;
};

/* Writes a new file. Call incoming_close either way. */
enum reason incoming_write(struct incoming *incoming, const char *root, struct view bytes);

/* Removes the file, unless it was renamed. */
void incoming_close(struct incoming *incoming, bool was_renamed);

/* Whether a file of that size can be made and locked now. It really makes one, since statfs shows
 * neither a quota nor a lack of locks. */
enum reason incoming_try(const char *root, uint64_t size_bytes);

/* Removes the files of writers that died, and gives their number. */
uint64_t incoming_sweep(const char *root);
