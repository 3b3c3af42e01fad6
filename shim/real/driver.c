#include "shim/real/driver.h"

#include "common/base/array.h"
#include "common/host/library.h"

#include <dlfcn.h>

#define AS_SYMBOL(name) {#name, offsetof(struct driver, name)},
static const struct library_symbol required[] = {DRIVER_FUNCTIONS(AS_SYMBOL)};
static const struct library_symbol optional[] = {DRIVER_OPTIONAL_FUNCTIONS(AS_SYMBOL)};

bool driver_bind(struct driver *driver, const void *function)
{
    void *handle = library_open("libcuda.so.1", RTLD_NOLOAD);
    if (!handle)
        handle = library_pin(function);
    struct object object;
    if (!handle || !library_object(handle, &object) ||
        !library_bind(handle, required, ARRAY_COUNT(required), driver))
        return false;
    library_bind(handle, optional, ARRAY_COUNT(optional), driver);
    driver->path = object.name;
    driver->id = build_id_of_object(&object);
    return true;
}

int driver_current_device(const struct driver *driver)
{
    /* cuCtxGetDevice without a context would put an error into the application's driver log. */
    CUcontext context = NULL;
    CUdevice device = -1;
    if (driver->cuCtxGetCurrent(&context) != CUDA_SUCCESS || !context ||
        driver->cuCtxGetDevice(&device) != CUDA_SUCCESS)
        return -1;
    return device;
}

enum memory driver_memory_at(const struct driver *driver, uint64_t address)
{
    /* Unlike cuPointerGetAttribute, this call accepts any address without an error. */
    CUpointer_attribute names[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_IS_MANAGED};
    unsigned type = 0;
    unsigned is_managed = 0;
    void *values[] = {&type, &is_managed};
    if (!driver->cuPointerGetAttributes ||
        driver->cuPointerGetAttributes(ARRAY_COUNT(names), names, values, address) != CUDA_SUCCESS)
        return MEMORY_UNKNOWN;
    if (type == 0 && !is_managed)
        return MEMORY_PAGEABLE;
    return type == CU_MEMORYTYPE_HOST && !is_managed ? MEMORY_PINNED : MEMORY_DEVICE;
}
