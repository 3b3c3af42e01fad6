/* Initialisation, devices and their primary contexts. */
#include "tests/fake/driver.h"

#include "common/base/text.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_DEVICES = 8
};

struct CUctx_st {
    atomic_bool active;
};

static struct CUctx_st contexts[MAX_DEVICES];
static _Thread_local CUcontext current;
static atomic_bool initialized, force_jit, disable_jit;

/* 0 when there is no such device. */
static unsigned sm_of(CUdevice device)
{
    const char *list = getenv("FAKE_CUDA_DEVICES");
    struct view rest = view_of_string(list ? list : "90");
    struct view field;
    uint64_t sm = 0;
    for (int i = 0; i < MAX_DEVICES && text_next_field(&rest, ',', &field); i++) {
        if (i == device)
            text_parse_u64(field, &sm);
    }
    return (unsigned)sm;
}

static CUresult check_device(CUdevice device)
{
    if (!initialized)
        return CUDA_ERROR_NOT_INITIALIZED;
    return sm_of(device) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

bool device_initialized(void)
{
    return initialized;
}

bool device_has_context(void)
{
    return current != NULL;
}

struct select_target device_target(void)
{
    return (struct select_target){
        .sm = sm_of(current ? (CUdevice)(current - contexts) : 0),
        .driver_version = fake_setting("FAKE_CUDA_VERSION", CUDA_VERSION),
        .force_jit = force_jit || fake_setting("FAKE_CUDA_PREFER_PTX", 0),
        .disable_jit = disable_jit,
    };
}

/* " 1", "01" and "1x" are on; "2" and "true" are off. */
static bool is_on(const char *name)
{
    const char *value = getenv(name);
    return value && strtol(value, NULL, 10) == 1;
}

CUresult cuInit(unsigned flags)
{
    if (flags)
        return CUDA_ERROR_INVALID_VALUE;
    if (!initialized) {
        force_jit = is_on("CUDA_FORCE_PTX_JIT") || is_on("CUDA_FORCE_JIT");
        disable_jit = is_on("CUDA_DISABLE_PTX_JIT") || is_on("CUDA_DISABLE_JIT");
        initialized = sm_of(0) != 0;
    }
    return initialized ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int *version)
{
    *version = (int)device_target().driver_version;
    return CUDA_SUCCESS;
}

/* NVRTC calls this without a check, to reach the driver's cache. */
CUresult cuGetExportTable(const void **table, const CUuuid *id)
{
    (void)id;
    *table = NULL;
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetCount(int *count)
{
    if (!initialized)
        return CUDA_ERROR_NOT_INITIALIZED;
    for (*count = 0; sm_of(*count);)
        ++*count;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    *device = ordinal;
    return check_device(ordinal);
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device)
{
    const char *chosen = getenv("FAKE_CUDA_DEVICE_NAME");
    snprintf(name, (size_t)size, "%s", chosen ? chosen : "Stand-in GPU");
    return check_device(device);
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
        *value = (int)sm_of(device) / 10;
    else if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
        *value = (int)sm_of(device) % 10;
    else
        return CUDA_ERROR_INVALID_VALUE;
    return check_device(device);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    CUresult result = check_device(device);
    if (result == CUDA_SUCCESS) {
        *context = &contexts[device];
        contexts[device].active = true;
        fake_log_call("context");
    }
    return result;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active)
{
    CUresult result = check_device(device);
    *flags = 0;
    *active = result == CUDA_SUCCESS && contexts[device].active;
    return result;
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    current = context;
    return check_device(0);
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
    *context = current;
    return check_device(0);
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    if (!current)
        return initialized ? CUDA_ERROR_INVALID_CONTEXT : CUDA_ERROR_NOT_INITIALIZED;
    *device = (CUdevice)(current - contexts);
    return CUDA_SUCCESS;
}
