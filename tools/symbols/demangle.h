/* Demangles C++ names. Any input takes bounded time and memory. The result is still the user's
 * text: escape it for its destination. */
#pragma once

#include "common/base/buffer.h"

/* Adds "void ns::sort<int>(int*, unsigned long)". A name that is not mangled, is damaged or would
 * grow past 64 KiB is added as it is, and gives false. */
bool demangle(const char *name, struct buffer *out);

/* The same for a name (see names.h), as a name. Answers are remembered. NULL gives NULL. */
const char *demangle_name(const char *name);
