/* Puts programs under the preload. */
#pragma once

#include <stdbool.h>

/* Puts the libjitlens.so that belongs to this tool last in LD_PRELOAD, in place of any other copy.
 * Prints the cause of a failure. */
bool preload_export(void);

/* Why the loader will ignore LD_PRELOAD for `program`, in words that follow "because it"; NULL if
 * no cause is seen. The program is looked up in PATH, as by execvp. */
const char *preload_blocker(const char *program);
