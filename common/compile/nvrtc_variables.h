/* The environment variables that can change the key of an NVRTC compile. */
#pragma once

#include "common/compile/nvrtc_request.h"

/* Those that each key holds, since a trace may not see NVRTC read them. Ends with NULL. */
extern const char *const nvrtc_keyed_variables[];

/* Appends NAME=VALUE, or NAME if it is not set, for those and for the ones that name folders. */
bool nvrtc_variables_list(struct nvrtc_strings *list);

/* Puts such a list into the environment. Other names are left out,
 * since the list may come from another machine. */
void nvrtc_variables_adopt(const struct nvrtc_strings *list);
