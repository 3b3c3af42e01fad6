/* Detects when the driver really compiles. It fetches JIT_SIGNAL_SYMBOL from its compiler by dlsym,
 * and calls that with a first argument of 1 for each compile, but not for a cache hit. */
#pragma once

#include "shim/api/api.h"

/* A function that counts compiles and jumps to `real`. */
void *jit_signal_wrap(void *real);

struct jit_signal jit_signal_read(void);

bool jit_signal_is_watchable(void);
