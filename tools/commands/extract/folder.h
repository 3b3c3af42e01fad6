/* The folder that `jitlens extract` fills. Nothing is written outside it, and no link in it is
 * followed. */
#pragma once

#include "common/base/intern.h"

struct extract_folder {
    int fd;
    struct intern stems;
    size_t *uses; /* How many inputs had each stem, by its number less one. */
    size_t stem_count;
};

/* Makes the folder if need be. False, with errno and nothing to close, on failure. */
bool extract_folder_open(struct extract_folder *folder, const char *path);
void extract_folder_close(struct extract_folder *folder);

/* Whether the file at `path` lies directly in the folder. */
bool extract_folder_holds(const struct extract_folder *folder, const char *path);

/* Sets *stem to a start for the names of what comes out of `source`: its last part, in characters
 * that are safe in a path and in a shell, and unlike every earlier stem. */
void extract_folder_new_stem(struct extract_folder *folder, const char *source,
                             struct buffer *stem);

/* False, with errno, on failure, which leaves no part of the file. Unless `force`, a file with
 * other content stays, and gives EEXIST. */
bool extract_folder_write(const char *path, struct view content, bool force);
