/* Images registered with a shared CUDA runtime. They wait in memory until the first load, since a
 * process that links CUDA libraries may never touch the GPU. */
#pragma once

#include "shim/core/api.h"

/* See preload_api.take_registrations. */
void registry_take(void (*visit)(const struct registration *, void *), void *context);
