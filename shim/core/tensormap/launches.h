/* The latest launches' pointer arguments that could not be the address of a tensor map. */
#pragma once

#include "shim/core/api.h"
#include "shim/real/driver.h"

/* Call before the launch: once a kernel has faulted, the driver answers no question. */
void launches_note(const struct driver *driver, CUfunction kernel, void **arguments, void **extra);

/* Names them as suspects for the misaligned address that `call` reported, once in a process. */
void launches_tell_suspects(const struct call *call);
