/* Counts the calls with which a library writes to the process's stdout or stderr. nvJitLink tells
 * of some errors, such as a variable that is defined twice, only there, and returns success. */
#pragma once

#include "common/base/object.h"

/* Includes this library in the count, for good. Its callers take turns. False if it could not. */
bool print_count_include(const struct object *library);

/* Over all such libraries and all threads, since a library may print from a worker. */
unsigned print_count(void);
