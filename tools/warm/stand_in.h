/* NVRTC looks at the file and the folder that a program is named after. A temporary folder is gone
 * at a replay, but the program's next run makes another, so the replay needs one too. */
#pragma once

#include "common/compile/input.h"

#include <limits.h>

/* Zeroed, it is none. */
struct stand_in {
    char folder[PATH_MAX];
};

/* Makes one if the input's folder is gone. Its path is as long, which is all that a key holds. */
void stand_in_make(struct stand_in *stand_in, const struct input *input);

void stand_in_remove(const struct stand_in *stand_in);

/* Moves a name to a stand-in's folder, unless that is empty. */
void stand_in_rename(const char *folder, char *name);
