/* Remembers which environment variables nvJitLink and libNVVM read, since each release adds some.
 * There is one list for the whole process, because a library may read a variable only once. */
#pragma once

#include "common/base/buffer.h"
#include "common/host/object.h"

/* False for a variable that compilers read, but that cannot change their outputs. */
bool variable_matters(const char *name);

/* Records this library's getenv calls from now on. One thread at a time. False on failure. */
bool variable_reads_include(const struct object *library);

/* Appends each variable's name and the digest of its last value read. False if memory ran out. */
bool variable_reads_note(struct buffer *noted);

/* Returns the name of the first variable in `noted` whose value has changed since, or a message if
 * `noted` is damaged. NULL if none has changed. */
const char *variable_reads_find_change(struct view noted);
