/* The toolkit's ptxas as a PTX compiler, for a machine with no driver or PTX that is too new for
 * it. */
#pragma once

#include "common/compile/ptx_compiler.h"

/* Runs the program at the absolute `path` to learn its version. False if it is no ptxas. */
bool ptxas_identify(struct ptx_compiler *compiler, const char *path);

/* The back end of ptx_compiler_run. */
enum reason ptxas_run(const struct ptx_compiler *compiler, struct view ptx, char **options,
                      size_t count, struct ptx_output *output);
