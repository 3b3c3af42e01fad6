/* Whether the driver really compiled. It fetches JIT_SIGNAL_SYMBOL from its compiler by dlsym, and
 * calls it with a first argument of 1 for each compile, but not when its own cache hits. */
#pragma once

#include "shim/core/api.h"

/* A function that counts compiles and jumps to `real`. */
void *jit_signal_wrap(void *real);

struct jit_signal jit_signal_read(void);

bool jit_signal_is_watchable(void);
