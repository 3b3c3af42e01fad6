#include "tests/hosts/script.h"

#define OFFER(function)               \
    if (strcmp(name, #function) == 0) \
    return (void *)(function)

void *linked_find(const char *name)
{
    OFFER(cuInit);
    OFFER(cuDevicePrimaryCtxRetain);
    OFFER(cuCtxSetCurrent);
    OFFER(cuModuleLoad);
    OFFER(cuModuleLoadData);
    OFFER(cuModuleLoadDataEx);
    OFFER(cuModuleLoadFatBinary);
    OFFER(cuModuleUnload);
    OFFER(cuModuleGetFunction);
    OFFER(cuLibraryLoadData);
    OFFER(cuLibraryLoadFromFile);
    OFFER(cuLibraryUnload);
    OFFER(cuLibraryGetKernel);
    OFFER(cuLibraryGetModule);
    OFFER(cuLibraryGetGlobal);
    OFFER(cuLibraryGetManaged);
    OFFER(cuKernelGetFunction);
    return NULL;
}
