/* The state of one load: a call of cuModuleLoad* or cuLibraryLoad*. A "library" is a CUlibrary. */
#pragma once

#include "common/cache/entry/entry.h"
#include "shim/driver/gpu.h"
#include "shim/driver/jit_options.h"
#include "shim/engine/event.h"
#include "shim/load/plan.h"

enum load_api {
    API_MODULE_DATA,
    API_MODULE_FATBIN,
    API_MODULE_DATA_EX,
    API_MODULE_FILE,
    API_LIBRARY_DATA,
    API_LIBRARY_FILE
};

/* The application's arguments. */
struct request {
    const struct call *call;
    enum load_api api;
    void **handle;      /* A CUmodule or CUlibrary comes back here. */
    const void *source; /* The image, or the path of its file. */
    struct jit_options options;
    unsigned library_option_count;
    CUlibraryOption *library_option_names;
    void **library_option_values; /* cuBLASLt passes NULL with a count of 1. */
};

static inline bool request_is_library(const struct request *request)
{
    return request->api == API_LIBRARY_DATA || request->api == API_LIBRARY_FILE;
}

static inline bool request_is_file(const struct request *request)
{
    return request->api == API_MODULE_FILE || request->api == API_LIBRARY_FILE;
}

/* The log's field `reuse`: what happened with a cubin from a compiler other than the driver's. */
enum reuse {
    REUSE_NONE,
    REUSE_AVAILABLE, /* One is stored, but JITLENS_REUSE does not allow it. */
    REUSE_COMPATIBLE,
    REUSE_REFUSED, /* The driver refused it. */
    REUSE_RESCUED
};

struct load {
    const struct request *request;
    struct event event;
    const struct gpu *gpu;       /* NULL until the driver reports a device. */
    int device;                  /* The current one, or -1. */
    struct select_target target; /* Its sm is 0 when there is no device to load onto. */
    struct plan plan;

    struct entry served; /* What the driver got in place of the image. */
    enum reuse reuse;
    char other_compiler[64];
    unsigned threads;
    enum driver_jit driver_jit;
    uint64_t setup_ns;
};
