/* Normalises NVRTC's options for the key, and finds those that change what the key must cover. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/reason.h"
#include "common/compile/nvrtc_request.h"

struct nvrtc_options {
    /* In order, each in its long spelling where it has one, and followed by a NUL. */
    struct buffer spelled;
    enum reason bypass;
    bool records_paths;  /* Outputs hold the working folder and the program's whole name. */
    bool records_mtimes; /* They hold the times of the files that were read. */
};

/* NVRTC_APPEND_FLAGS counts for all but `spelled`. The caller releases `spelled`. */
void nvrtc_options_read(struct nvrtc_options *options, const struct nvrtc_strings *given);
