/* Finds NVRTC inside a file that linked it statically, where no preload can see its calls. */
#pragma once

#include <stdint.h>

enum static_nvrtc {
    STATIC_NVRTC_NOT_FOUND, /* Also for a file that cannot be read. */
    STATIC_NVRTC_FOUND,
    STATIC_NVRTC_OUT_OF_TIME
};

/* Gives up when clock_monotonic_ns passes `deadline_ns`. */
enum static_nvrtc static_nvrtc_scan(const char *path, uint64_t deadline_ns);
