#include "shim/tensormap/kernel.h"

#include "common/base/array.h"
#include "common/base/digest.h"
#include "shim/engine/engine.h"

/* Caches a handle's type and argument count, since the calls that find them fail and so add to the
 * driver's log. Sizes are not cached: a handle may be reused, and a stale size reads too far. */
static struct known {
    CUfunction handle;
    struct digest name;
    bool is_library_kernel;
    size_t argument_count;
} known[1021];

static bool ask_name(struct kernel *kernel)
{
    const struct driver *driver = kernel->driver;
    CUresult result = kernel->is_library_kernel
                          ? driver->cuKernelGetName(&kernel->name, (CUkernel)kernel->handle)
                          : driver->cuFuncGetName(&kernel->name, kernel->handle);
    return result == CUDA_SUCCESS && kernel->name;
}

static bool ask_place(const struct kernel *kernel, size_t index, size_t *offset, size_t *size)
{
    const struct driver *driver = kernel->driver;
    CUresult result =
        kernel->is_library_kernel
            ? driver->cuKernelGetParamInfo((CUkernel)kernel->handle, index, offset, size)
            : driver->cuFuncGetParamInfo(kernel->handle, index, offset, size);
    return result == CUDA_SUCCESS;
}

bool kernel_describe(struct kernel *kernel, const struct driver *driver, CUfunction handle)
{
    if (!handle || !driver->cuFuncGetName || !driver->cuKernelGetName ||
        !driver->cuFuncGetParamInfo || !driver->cuKernelGetParamInfo)
        return false;
    struct known *slot = &known[(uintptr_t)handle % ARRAY_COUNT(known)];
    engine_lock();
    struct known before = slot->handle == handle ? *slot : (struct known){0};
    engine_unlock();

    *kernel = (struct kernel){driver, handle, before.is_library_kernel, NULL, 0};
    if (!ask_name(kernel)) {
        kernel->is_library_kernel = !kernel->is_library_kernel;
        if (!ask_name(kernel))
            return false;
    }
    struct digest name = digest_of(view_of_string(kernel->name));
    if (before.handle && digest_equal(before.name, name)) {
        kernel->argument_count = before.argument_count;
        return true;
    }
    for (size_t offset, size; ask_place(kernel, kernel->argument_count, &offset, &size);)
        kernel->argument_count++;
    engine_lock();
    *slot = (struct known){handle, name, kernel->is_library_kernel, kernel->argument_count};
    engine_unlock();
    return true;
}

static struct view packed_arguments(void **extra)
{
    const void *data = NULL;
    const size_t *size = NULL;
    for (; extra && *extra; extra += 2) {
        if ((uintptr_t)*extra == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT)
            data = extra[1];
        else if ((uintptr_t)*extra == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT)
            size = extra[1];
        else
            break;
    }
    return view_of(data, data && size ? *size : 0);
}

struct view kernel_argument(const struct kernel *kernel, size_t index, void **arguments,
                            void **extra)
{
    size_t offset = 0;
    size_t size = 0;
    if (!ask_place(kernel, index, &offset, &size))
        return (struct view){0};
    if (arguments)
        return view_of(arguments[index], arguments[index] ? size : 0);
    struct view packed = packed_arguments(extra);
    return size && offset + size <= packed.size ? view_of(packed.data + offset, size)
                                                : (struct view){0};
}
