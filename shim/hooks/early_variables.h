/* Watches the environment variables that NVRTC, nvJitLink or libNVVM read once, as they load. */
#pragma once

#include <stdbool.h>

/* Whether one of them has ever been seen to differ from its value at the start of the process. We
 * then cannot know which value a compiler has read. */
bool early_variables_changed(void);
