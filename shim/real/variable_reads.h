/* Remembers the environment variables that nvJitLink and libNVVM read, since new releases read new
 * ones. It spans all such libraries, threads and links: a library may read a variable only once. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/object.h"

/* False for those that a compiler reads to no effect on its outputs. */
bool variable_matters(const char *name);

/* Includes this library, for good. Callers take turns. False if it could not. */
bool variable_reads_include(const struct object *library);

/* Appends each name, and a digest of the value that was last read. False without memory. */
bool variable_reads_note(struct buffer *noted);

/* The first variable that is no longer as noted, which points into `noted`, or else why that cannot
 * be told. NULL if none differs. */
const char *variable_reads_find_change(struct view noted);
