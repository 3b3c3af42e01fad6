/* Counts the calls with which a library writes to stdout or stderr, since a hit would hide that
 * output. nvJitLink reports some errors only there, such as a variable that is defined twice. */
#pragma once

#include "common/host/object.h"

/* Counts this library's prints from now on. One thread at a time. False on failure. */
bool print_count_include(const struct object *library);

/* The total over all such libraries and all threads, since a library may print from a worker. */
unsigned print_count(void);
