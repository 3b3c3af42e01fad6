/* Names: strings that are stored once and last until the tool exits. Equal names have the same
 * address, so a name can be compared with ==, be part of a key, and be kept without a copy. */
#pragma once

#include "common/base/buffer.h"

/* NULL for NULL. */
const char *name_of(const char *text);

/* The name of the buffer's content, or NULL if it is empty. Releases the buffer. */
const char *name_from_buffer(struct buffer *text);

static inline const char *name_or(const char *name, const char *otherwise)
{
    return name ? name : otherwise;
}
