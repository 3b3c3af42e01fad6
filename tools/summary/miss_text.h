/* Puts the cause of cache misses into words. */
#pragma once

#include "common/base/buffer.h"

/* Adds "3 header: config.h changed" for misses of one cause. `detail` may be NULL. */
void miss_text_add(struct buffer *out, uint64_t count, const char *cause, const char *detail);
