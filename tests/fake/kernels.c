/* Device memory, tensor maps, and one kernel, which uses the tensor map that its first argument
 * points to. Like the real driver, it gives errors 1 and 716 with no cause. */
#include "tests/fake/driver.h"

#include <stdalign.h>

enum {
    KERNEL_ARGUMENTS = 2
};

static alignas(256) uint8_t device_memory[1 << 16];
static size_t allocated_bytes;
static bool has_faulted;

CUresult cuMemAlloc(CUdeviceptr *address, size_t size)
{
    if (size > sizeof(device_memory) - allocated_bytes)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *address = (uintptr_t)&device_memory[allocated_bytes];
    allocated_bytes += (size + 255) / 256 * 256;
    return CUDA_SUCCESS;
}

static bool is_on_device(CUdeviceptr address)
{
    return address - (uintptr_t)device_memory < allocated_bytes;
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t size)
{
    if (!is_on_device(to) || !is_on_device(to + size - 1))
        return CUDA_ERROR_INVALID_VALUE;
    memcpy(&device_memory[to - (uintptr_t)device_memory], from, size);
    return CUDA_SUCCESS;
}

// NOLINTNEXTLINE(readability-non-const-parameter): as cuda.h has it
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *names, void **values,
                                CUdeviceptr address)
{
    for (unsigned i = 0; i < count; i++) {
        bool is_type = names[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
        *(unsigned *)values[i] = is_type && is_on_device(address) ? CU_MEMORYTYPE_DEVICE : 0;
    }
    return CUDA_SUCCESS;
}

CUresult cuTensorMapEncodeTiled(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank,
                                void *address, const cuuint64_t *sizes, const cuuint64_t *strides,
                                const cuuint32_t *box, const cuuint32_t *element_strides,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill)
{
    if (!device_has_context())
        return CUDA_ERROR_INVALID_CONTEXT;
    if (rank != 2 || (uintptr_t)address % 16 || strides[0] % 16 || box[0] > 256 || box[1] > 256)
        return CUDA_ERROR_INVALID_VALUE;
    uint64_t words[sizeof(*map) / 8] = {(uintptr_t)address, type,    sizes[0],  sizes[1],
                                        strides[0],         box[0],  box[1],    element_strides[0],
                                        interleave,         swizzle, promotion, fill};
    memcpy(map, words, sizeof(*map));
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **arguments, void **extra)
{
    (void)shared_bytes, (void)stream;
    if (!kernel || extra || grid_x * grid_y * grid_z * block_x * block_y * block_z == 0)
        return CUDA_ERROR_INVALID_VALUE;
    has_faulted |= *(CUdeviceptr *)arguments[0] % 64 != 0;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    return has_faulted ? CUDA_ERROR_MISALIGNED_ADDRESS : CUDA_SUCCESS;
}

/* A function's handle is its name. */
CUresult cuFuncGetName(const char **name, CUfunction kernel)
{
    *name = (const char *)kernel;
    return cuCtxSynchronize();
}

CUresult cuFuncGetParamInfo(CUfunction kernel, size_t index, size_t *offset, size_t *size)
{
    *size = sizeof(CUdeviceptr);
    *offset = index * *size;
    return kernel && index < KERNEL_ARGUMENTS ? cuCtxSynchronize() : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuKernelGetName(const char **name, CUkernel kernel)
{
    (void)name, (void)kernel;
    return CUDA_ERROR_INVALID_HANDLE;
}

// NOLINTNEXTLINE(readability-non-const-parameter): as cuda.h has it
CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t *offset, size_t *size)
{
    (void)kernel, (void)index, (void)offset, (void)size;
    return CUDA_ERROR_INVALID_HANDLE;
}
