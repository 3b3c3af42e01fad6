/* The code that a call returned, with the name that its library gives it. */
#pragma once

#include "tools/base/names.h"

/* A name such as "error 209 (CUDA_ERROR_NO_BINARY_FOR_GPU)". `api` tells whose code it is; NULL
 * stands for the driver. A compiler program gets "exit code 1", or "signal 9 (Killed)". */
const char *result_text(const char *api, int result);
