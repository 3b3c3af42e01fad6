/* Finding the compiler library that belongs to a driver. */
#pragma once

#include "common/compile/ptx_compiler.h"

/* `driver_function` is any function of libcuda. A compiler that lies beside it is not loaded here.
 * False if there is none, or if the one that the driver would open comes from another driver. */
bool driver_compiler_find(struct ptx_compiler *compiler, const void *driver_function,
                          unsigned driver_version);
