/* What NVRTC, nvJitLink and libNVVM keep from before a call, and no key of that call can cover. */
#pragma once

#include "common/base/reason.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/* Some options set globals of the library's LLVM, which then change each later compile in the
 * process. Sets the library's `is_altered` for good if one is among these, which may be NULL.
 * Gives REASON_LASTING_OPTION once it is set. */
enum reason compiler_state_note_options(atomic_bool *is_altered, size_t count,
                                        const char *const *options);

/* `names`, up to a NULL, are variables that the library may have read as it was loaded. Gives
 * REASON_LATE_VARIABLE unless each is as it was when the process started. */
enum reason compiler_state_check_variables(const char *const *names);
