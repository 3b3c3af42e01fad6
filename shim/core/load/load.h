/* One call to a loader, on its way from the image to the log. */
#pragma once

#include "common/cache/entry.h"
#include "shim/core/event.h"
#include "shim/core/gpu.h"
#include "shim/core/jit_options.h"
#include "shim/core/load/plan.h"

enum loader {
    LOADER_MODULE_DATA,
    LOADER_MODULE_FATBIN,
    LOADER_MODULE_DATA_EX,
    LOADER_MODULE_FILE,
    LOADER_LIBRARY_DATA,
    LOADER_LIBRARY_FILE
};

/* The application's arguments. */
struct request {
    const struct call *call;
    enum loader loader;
    void **handle;      /* A CUmodule or CUlibrary comes back here. */
    const void *source; /* The image, or the path of its file. */
    struct jit_options options;
    unsigned library_option_count;
    CUlibraryOption *library_option_names;
    void **library_option_values; /* cuBLASLt passes NULL with a count of 1. */
};

static inline bool request_is_library(const struct request *request)
{
    return request->loader == LOADER_LIBRARY_DATA || request->loader == LOADER_LIBRARY_FILE;
}

static inline bool request_is_file(const struct request *request)
{
    return request->loader == LOADER_MODULE_FILE || request->loader == LOADER_LIBRARY_FILE;
}

/* What became of a cubin of another compiler than the driver's. */
enum reuse {
    REUSE_NONE,
    REUSE_AVAILABLE, /* It was not asked for. */
    REUSE_COMPATIBLE,
    REUSE_REFUSED, /* By the driver. */
    REUSE_RESCUED
};

struct load {
    const struct request *request;
    struct event event;
    const struct gpu *gpu;       /* NULL while the driver names no device. */
    int device;                  /* The current one, or -1. */
    struct select_target target; /* Its sm is 0 when there is no device to load onto. */
    struct plan plan;

    struct entry served; /* What the driver got in place of the image. */
    enum reuse reuse;
    char other_compiler[64];
    unsigned threads;
    const char *driver_jit;
    bool driver_compiled;
    uint64_t setup_ns;
};
