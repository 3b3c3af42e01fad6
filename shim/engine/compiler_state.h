/* What NVRTC, nvJitLink and libNVVM keep from before a call, and no key of that call can cover. */
#pragma once

#include "common/base/reason.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/* Some options set globals of the library's LLVM, which then change each later compile in the
 * process. Sets the library's `is_altered` for good if one is among these, which may be NULL.
 * Gives REASON_LASTING_OPTION once it is set, or else REASON_LATE_VARIABLE where that applies. */
enum reason compiler_state_check(atomic_bool *is_altered, size_t count, const char *const *options);
