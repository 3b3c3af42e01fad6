/* Makes a process report to the access log, by redirecting what its executable and its libraries
 * import from the C library. */
#pragma once

#include "shim/programs/compiler.h"

/* Joins the log at `path`, reports this program and the traits of its arguments, and from then on
 * its accesses. A NULL `path` does nothing. `compiler` is NULL for any other program. */
void access_hooks_install(const char *path, char **argv, const struct compiler *compiler);

/* False for the C and C++ run-time libraries, and for our own: they are no part of a compiler. */
bool access_hooks_library_matters(const char *path);
