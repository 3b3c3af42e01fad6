/* Opaque programs: those that cuDNN and cuBLASLt create with NVRTC's private __nvrtcCPEx. Their
 * source, headers, options and name expressions are scrambled, and NVRTC hands them to a callback
 * of the creating library. We hash those bytes, and never decode, log or store them. Of the
 * outputs we store only the cubin and the lowered names: PTX and logs would show the source. */
#pragma once

#include "common/base/digest.h"
#include "common/base/reason.h"

/* What __nvrtcCPEx takes after the arguments of nvrtcCreateProgram. */
struct nvrtc_private_arguments {
    int count;
    const int *kinds;
    void *const *values;
};

/* Sets *creator to a digest of the creating library and of the arguments' kinds, for the key. Fails
 * unless that library and those kinds were tested against real compiles. */
enum reason nvrtc_opaque_identify(struct nvrtc_private_arguments arguments, struct digest *creator);

/* REASON_NONE if the cubin of an opaque program may be stored. */
enum reason nvrtc_opaque_check_cubin(struct view cubin);
