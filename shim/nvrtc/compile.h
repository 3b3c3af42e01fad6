/* Compiles a program after its hit, when the application asks for something that was not stored. */
#pragma once

#include "common/base/reason.h"
#include "shim/api/api.h"

/* Call before passing `asking` to the real library. If the program was a hit, it is compiled now,
 * and logged as a bypass with the reason `why`. False if that gave different code than was served:
 * the caller then returns an error, since an answer would be about the wrong code. */
bool nvrtc_compile_for_real(const struct call *asking, nvrtcProgram handle, enum reason why);
