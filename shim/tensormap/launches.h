/* Remembers the misaligned pointers of recent launches. One to a tensor map causes error 716. */
#pragma once

#include "shim/api/api.h"
#include "shim/real/driver.h"

/* Call before the launch: once a kernel has faulted, every query of the driver fails. */
void launches_note(const struct driver *driver, CUfunction kernel, void **arguments, void **extra);

/* Reports those pointers as suspects for the error that `call` returned, once in a process. */
void launches_tell_suspects(const struct call *call);
