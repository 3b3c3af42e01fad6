/* The environment variables that can change the key of an NVRTC compile. */
#pragma once

#include "common/compile/nvrtc_request.h"

/* The variables that every key includes, since NVRTC may read them untraced. Ends with NULL. */
extern const char *const nvrtc_keyed_variables[];

/* Appends NAME=VALUE, or NAME alone if unset, for those variables and PWD, TMPDIR, TEMP and TMP. */
bool nvrtc_variables_list(struct nvrtc_strings *list);

/* Applies such a list to the environment. It ignores any other variable in the list, since the list
 * may come from another machine. */
void nvrtc_variables_adopt(const struct nvrtc_strings *list);
