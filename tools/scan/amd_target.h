/* AMD's target IDs, such as "gfx90a:xnack-", and which entry of an image HIP's runtime takes.
 * docs/amd.md says which rules come from the runtime's source alone. */
#pragma once

#include "common/image/select.h"

/* The ID in its usual spelling, as a name of tools/base/names.h. NULL if `text` is none. */
const char *amd_target_parse(struct view text);

/* The ID in a code object's ELF header. NULL for a processor that is not known. */
const char *amd_target_of_flags(uint32_t flags, bool has_features);

/* Whether `built_for` names the processor of `wanted`, and contradicts none of its features. */
bool amd_target_matches(const char *built_for, const char *wanted);

/* As select_entry. VERDICT_SASS stands for a code object, and VERDICT_PTX_JIT for SPIR-V. */
struct selection amd_target_select(const struct image *image, const char *gpu);
