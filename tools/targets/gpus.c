#include "tools/targets/gpus.h"

#include "common/base/array.h"
#include "common/host/library.h"

#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#define FUNCTIONS(X)      \
    X(cuInit)             \
    X(cuDriverGetVersion) \
    X(cuDeviceGetCount)   \
    X(cuDeviceGetName)    \
    X(cuDeviceGetAttribute)

// NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator
#define AS_MEMBER(name) __typeof__(name) *name;
struct api {
    FUNCTIONS(AS_MEMBER)
};

#define AS_SYMBOL(name) {#name, offsetof(struct api, name)},
static const struct library_symbol symbols[] = {FUNCTIONS(AS_SYMBOL)};

static const char *meaning_of(int result)
{
    switch (result) {
    case CUDA_ERROR_NO_DEVICE:
        return "the driver finds no GPU";
    case CUDA_ERROR_STUB_LIBRARY:
        return "libcuda.so.1 is the toolkit's stub, not a driver";
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
        return "libcuda.so.1 and the kernel module are of different versions";
    case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
        return "libcuda.so.1 is a forward-compatibility driver, which this GPU does not support";
    default:
        return "the driver cannot list its GPUs";
    }
}

static CUresult describe_device(const struct api *api, CUdevice index, struct gpus_device *device)
{
    int major = 0;
    int minor = 0;
    CUresult result = api->cuDeviceGetName(device->name, sizeof(device->name) - 1, index);
    if (!result)
        result =
            api->cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, index);
    if (!result)
        result =
            api->cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, index);
    device->sm = (unsigned)(major * 10 + minor);
    return result;
}

static CUresult list_devices(const struct api *api, struct gpus *gpus)
{
    int count = 0;
    CUresult result = api->cuInit(0);
    if (!result)
        result = api->cuDeviceGetCount(&count);
    for (int i = 0; i < count && !result; i++)
        result = describe_device(api, i, ARRAY_PUSH(gpus->devices, gpus->count));
    return result || gpus->count ? result : CUDA_ERROR_NO_DEVICE;
}

static bool bind_driver(struct gpus *gpus, struct api *api)
{
    *gpus = (struct gpus){0};
    void *handle = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (!handle) {
        snprintf(gpus->problem, sizeof(gpus->problem), "no NVIDIA driver: %s", dlerror());
        return false;
    }
    struct object object;
    if (!library_object(handle, &object) ||
        !library_bind(handle, symbols, ARRAY_COUNT(symbols), api)) {
        snprintf(gpus->problem, sizeof(gpus->problem), "libcuda.so.1 lacks the driver's functions");
        return false;
    }
    int version = 0;
    gpus->driver_path = object.name;
    gpus->driver_function = (const void *)api->cuDriverGetVersion;
    gpus->driver_version = api->cuDriverGetVersion(&version) ? 0 : (unsigned)version;
    return true;
}

void gpus_find_driver(struct gpus *gpus)
{
    struct api api;
    bind_driver(gpus, &api);
}

void gpus_list(struct gpus *gpus)
{
    struct api api;
    if (!bind_driver(gpus, &api))
        return;
    int result = (int)list_devices(&api, gpus);
    if (result) {
        gpus->count = 0;
        snprintf(gpus->problem, sizeof(gpus->problem), "%s (error %d)", meaning_of(result), result);
    }
}

void gpus_release(struct gpus *gpus)
{
    free(gpus->devices);
    *gpus = (struct gpus){0};
}
