/* Builds GPU code images in memory. The headers are true to NVIDIA's; the code in them is not. */
#pragma once

#include "common/image/image.h"

/* Positions in a container, for tests that damage one. */
enum {
    BUILDER_CONTAINER_SIZE_AT = 8,
    BUILDER_FIRST_ENTRY_AT = 16
};

/* Adds a container. Each entry's `stored` is its unpacked payload, and `size_bytes` is ignored. */
void builder_add_fatbin(struct buffer *out, const struct image_entry *entries, size_t count);

/* Adds a cubin as CUDA 13 lays it out. */
void builder_add_cubin(struct buffer *out, struct arch arch);

/* Adds the image that a case such as "sm_90a+compute_80@9.9+lto_90" or "bare:sm_90" names; see
 * tests/gpu/selection.py. False when the name is malformed. */
bool builder_add_case(struct buffer *out, struct view name);
