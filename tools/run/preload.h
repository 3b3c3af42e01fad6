#pragma once

#include <stdbool.h>

/* Puts the libjitlens.so that belongs to this tool last in LD_PRELOAD, in place of any other copy.
 * Prints the cause of a failure. */
bool preload_export(void);
