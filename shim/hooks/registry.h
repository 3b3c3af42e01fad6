/* The list of images that were registered with a shared CUDA runtime and are not logged yet. They
 * wait here until a load, since a process that links CUDA libraries may never use the GPU. */
#pragma once

#include "shim/api/api.h"

/* `handle` is the CUDA runtime's for the image. These keep errno. */
void registry_add(void **handle, const void *wrapper);
void registry_count_kernel(void **handle);
void registry_remove(void **handle);

/* See preload_api.take_registrations. */
void registry_take(void (*visit)(const struct registration *, void *), void *context);
