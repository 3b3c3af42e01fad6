/* The variables that NVRTC, nvJitLink or libNVVM read only as they are loaded. */
#pragma once

#include <stdbool.h>

/* Whether one differs from its value at the start of the process, or did at an earlier call. A
 * compiler may then hold either value. */
bool early_variables_changed(void);
