/* The environment variables that can change the key of an NVRTC compile. */
#pragma once

#include "common/compile/nvrtc_request.h"

/* NVRTC reads these as it is loaded, or at its first compile alone, so a trace may not see them.
 * The list ends with NULL. */
extern const char *const nvrtc_early_variables[];

/* Appends NAME=VALUE, or NAME if it is not set, for those and for the ones that name folders. */
bool nvrtc_variables_list(struct nvrtc_strings *list);

/* Puts such a list into the environment. Other names are left out,
 * since the list may come from another machine. */
void nvrtc_variables_adopt(const struct nvrtc_strings *list);
