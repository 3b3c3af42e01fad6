/* cuGetProcAddress. */
#include "tests/fake/driver.h"

#include "common/base/array.h"

/* What a newer driver might give under an old name: a signature that the shim cannot know. */
CUresult cuModuleLoadData_future(void);

CUresult cuModuleLoadData_future(void)
{
    return CUDA_ERROR_NOT_SUPPORTED;
}

// clang-format off
#define FIRST(name, since) {#name, since, (void *)(name)}
#define SECOND(name, since) {#name, since, (void *)name##_v2}
// clang-format on

/* By ascending version. */
static const struct {
    const char *name;
    int since;
    void *function;
} entry_points[] = {
    FIRST(cuInit, 2000),
    FIRST(cuDeviceGet, 2000),
    FIRST(cuDeviceGetCount, 2000),
    FIRST(cuDeviceGetName, 2000),
    FIRST(cuDeviceGetAttribute, 2000),
    FIRST(cuCtxGetDevice, 2000),
    FIRST(cuModuleLoad, 2000),
    FIRST(cuModuleLoadData, 2000),
    FIRST(cuModuleLoadFatBinary, 2000),
    FIRST(cuModuleUnload, 2000),
    FIRST(cuModuleGetFunction, 2000),
    FIRST(cuCtxSynchronize, 2000),
    FIRST(cuModuleLoadDataEx, 2010),
    FIRST(cuDriverGetVersion, 2020),
    SECOND(cuModuleGetGlobal, 3020),
    SECOND(cuMemcpyHtoD, 3020),
    FIRST(cuLaunchKernel, 4000),
    FIRST(cuCtxGetCurrent, 4000),
    FIRST(cuCtxSetCurrent, 4000),
    FIRST(cuLinkCreate, 5050),
    FIRST(cuLinkAddData, 5050),
    FIRST(cuLinkAddFile, 5050),
    FIRST(cuLinkComplete, 5050),
    FIRST(cuLinkDestroy, 5050),
    SECOND(cuLinkCreate, 6050),
    SECOND(cuLinkAddData, 6050),
    SECOND(cuLinkAddFile, 6050),
    FIRST(cuDevicePrimaryCtxRetain, 7000),
    FIRST(cuDevicePrimaryCtxGetState, 7000),
    FIRST(cuGetProcAddress, 11030),
    SECOND(cuGetProcAddress, 12000),
    FIRST(cuLibraryLoadData, 12000),
    FIRST(cuLibraryLoadFromFile, 12000),
    FIRST(cuLibraryUnload, 12000),
    FIRST(cuLibraryGetKernel, 12000),
    FIRST(cuLibraryGetModule, 12000),
    FIRST(cuLibraryGetGlobal, 12000),
    FIRST(cuLibraryGetManaged, 12000),
    FIRST(cuKernelGetFunction, 12000),
    FIRST(cuTensorMapEncodeTiled, 12000),
    FIRST(cuLibraryGetKernelCount, 12040),
    {"cuModuleLoadData", 99000, (void *)cuModuleLoadData_future},
};

CUresult cuGetProcAddress_v2(const char *name, void **function, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult *status)
{
    (void)flags;
    if (!name || !function || version > (int)device_target().driver_version)
        return CUDA_ERROR_INVALID_VALUE;
    CUdriverProcAddressQueryResult found = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    *function = NULL;
    for (size_t i = 0; i < ARRAY_COUNT(entry_points); i++) {
        if (strcmp(name, entry_points[i].name) != 0)
            continue;
        if (entry_points[i].since <= version)
            *function = entry_points[i].function;
        found =
            *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
    }
    if (status)
        *status = found;
    return CUDA_SUCCESS;
}

CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags)
{
    CUresult result = cuGetProcAddress_v2(name, function, version, flags, NULL);
    return result == CUDA_SUCCESS && !*function ? CUDA_ERROR_NOT_FOUND : result;
}
