/* The toolkit's ptxas as a PTX compiler: for when there is no driver, or the PTX is too new for
 * it. */
#pragma once

#include "common/compile/ptx_compiler.h"

/* Runs the program at the absolute `path` to learn its version. False if it is no ptxas. */
bool ptxas_identify(struct ptx_compiler *compiler, const char *path);
