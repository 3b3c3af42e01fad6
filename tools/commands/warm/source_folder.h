/* A temporary folder for replaying an NVRTC program whose own folder is gone.
 *
 * NVRTC looks at the file and the folder that a program's name points to. Some programs compile in
 * a fresh temporary folder on every run. For such a run to hit, the replay needs a folder too. */
#pragma once

#include "common/compile/input.h"

#include <limits.h>

/* Zeroed, it is none. */
struct source_folder {
    char path[PATH_MAX];
};

/* Makes one if the input's folder is gone. The new path has the old one's length, since a key holds
 * only that length. */
void source_folder_make(struct source_folder *source_folder, const struct input *input);

void source_folder_remove(const struct source_folder *source_folder);

/* Overwrites the folder in a program's name with `folder`. An empty one changes nothing. */
void source_folder_rename(const char *folder, char *name);
