/* The GPU architecture that a snapshot belongs to. */
#pragma once

#include "tools/targets/targets.h"

/* A name such as "sm_90" or "sm_80+sm_90", whatever the order of the GPUs; "cpu" for none. */
const char *arch_of_targets(const struct targets *targets);

/* That of this machine's GPUs, or NULL if the driver crashes or hangs. It asks in a child process,
 * which it does not wait for, so this process stays free of the driver. */
const char *arch_of_machine(void);
