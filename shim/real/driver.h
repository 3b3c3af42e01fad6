/* The driver functions that the engine calls for itself. */
#pragma once

#include "common/host/build_id.h"

#include <cuda.h>

#define DRIVER_FUNCTIONS(X) \
    X(cuDriverGetVersion)   \
    X(cuDeviceGetCount)     \
    X(cuDeviceGetAttribute) \
    X(cuDeviceGetName)      \
    X(cuCtxGetCurrent)      \
    X(cuCtxGetDevice)

/* NULL where the driver lacks them. */
#define DRIVER_OPTIONAL_FUNCTIONS(X) \
    X(cuCtxSetCurrent)               \
    X(cuModuleLoadData)              \
    X(cuLibraryLoadData)             \
    X(cuLibraryGetKernel)            \
    X(cuLibraryUnload)               \
    X(cuPointerGetAttributes)        \
    X(cuFuncGetName)                 \
    X(cuFuncGetParamInfo)            \
    X(cuKernelGetName)               \
    X(cuKernelGetParamInfo)          \
    X(cuLinkCreate_v2)               \
    X(cuLinkAddData_v2)              \
    X(cuLinkComplete)                \
    X(cuLinkDestroy)

// NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator
#define DRIVER_AS_MEMBER(name) __typeof__(name) *name;
struct driver {
    DRIVER_FUNCTIONS(DRIVER_AS_MEMBER)
    DRIVER_OPTIONAL_FUNCTIONS(DRIVER_AS_MEMBER)
    const char *path;
    struct build_id id;
};

/* Binds the driver that the process has loaded, and keeps it loaded. If no libcuda.so.1 is loaded,
 * it binds the library that holds `function`, a driver function that the application called. */
bool driver_bind(struct driver *driver, const void *function);

/* The current context's device, or -1 without one. */
int driver_current_device(const struct driver *driver);

enum memory {
    MEMORY_UNKNOWN,  /* The driver does not answer. */
    MEMORY_PAGEABLE, /* Or no memory at all: the driver knows nothing of it. */
    MEMORY_PINNED,
    MEMORY_DEVICE /* Or managed. */
};

enum memory driver_memory_at(const struct driver *driver, uint64_t address);
