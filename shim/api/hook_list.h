/* The one list of hooks. It holds macros alone, since assembly includes it too.
 *
 * X(family, name, since, (parameters), (arguments))
 *
 * `since` is the CUDA version at which cuGetProcAddress first gives this signature for the name
 * without its _v2; 0 outside the driver. The engine defines engine_<name> for each of ENGINE_HOOKS.
 */
#pragma once

#include "shim/api/link_hooks.h"
#include "shim/api/load_hooks.h"
#include "shim/api/nvrtc_hooks.h"
#include "shim/api/tensormap_hooks.h"

// clang-format off
#define ENGINE_HOOKS(X) LOAD_HOOKS(X) NVRTC_HOOKS(X) LINK_HOOKS(X) TENSORMAP_HOOKS(X) WATCHED_HOOKS(X)

/* These need no engine; shim/hooks defines hook_<name> for each. */
#define PRELOAD_HOOKS(X) \
    X(DRIVER, cuGetProcAddress, 11030, , ) \
    X(DRIVER, cuGetProcAddress_v2, 12000, , ) \
    X(CUDART, __cudaRegisterFatBinary, 0, , ) \
    X(CUDART, __cudaRegisterFunction, 0, , ) \
    X(CUDART, __cudaUnregisterFatBinary, 0, , )

#define HOOKS(X) ENGINE_HOOKS(X) PRELOAD_HOOKS(X)

/* For each family: its result type, its result when the real function is missing, and
 * EXPORT(hook, symbol, version) for each symbol that stands for a hook. */
#define DRIVER_RESULT CUresult
#define DRIVER_MISSING CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND
#define DRIVER_EXPORTS(EXPORT, name) EXPORT(name, name, UNVERSIONED)

#define CUDART_EXPORTS(EXPORT, name) \
    EXPORT(name, name, libcudart.so.11.0) \
    EXPORT(name, name, libcudart.so.12) \
    EXPORT(name, name, libcudart.so.13)
// clang-format on
