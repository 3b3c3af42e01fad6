/* The handlers of copies, launches and waits, under JITLENS_CHECK=tensormap. They never use a
 * stream, so they do not disturb a graph capture. */
#include "common/tensormap/rules.h"
#include "shim/driver/gpu.h"
#include "shim/tensormap/launches.h"
#include "shim/tensormap/maps.h"
#include "shim/tensormap/problem.h"

#include <inttypes.h>

enum {
    SEARCHED_BYTES = 1 << 20
};

/* NULL until the process uses tensor maps. */
static const struct driver *watching_driver(const struct call *call)
{
    uint64_t setup_ns = 0;
    const struct gpu *gpu = maps_exist() ? gpu_get(call, &setup_ns) : NULL;
    return gpu ? &gpu->driver : NULL;
}

static CUresult after_call(const struct call *call, CUresult result)
{
    if (result == CUDA_ERROR_MISALIGNED_ADDRESS && maps_exist())
        launches_tell_suspects(call);
    return result;
}

static void tell_copy(const struct call *call, uint64_t address, size_t offset, size_t size)
{
    uint64_t alignment = tensormap_alignment_of(address);
    uint64_t cause[] = {(uintptr_t)call->caller, alignment};
    if (!problem_is_new(view_of(cause, sizeof(cause))))
        return;
    struct record record;
    problem_begin(&record, "misaligned_copy", call, CUDA_SUCCESS);
    problem_add_address(&record, "address", address);
    record_number(&record, LOG_FIELD(alignment), alignment);
    record_number(&record, LOG_FIELD(offset), offset);
    record_number(&record, LOG_FIELD(bytes), size);
    struct buffer line = {0};
    buffer_printf(
        &line,
        "a tensor map was copied to device address 0x%" PRIx64 ", which is only %" PRIu64
        "-byte aligned. A kernel that uses it there fails with error 716: align it to 64 bytes",
        address, alignment);
    problem_tell(&record, &line);
}

/* The source is searched only after the copy has succeeded, which shows that it is readable. */
static CUresult after_copy(const struct call *call, CUresult result, uint64_t to, uint64_t from,
                           size_t size)
{
    const struct driver *driver =
        result == CUDA_SUCCESS && size >= TENSORMAP_BYTES ? watching_driver(call) : NULL;
    if (!driver || driver_memory_at(driver, to) != MEMORY_DEVICE)
        return after_call(call, result);
    enum memory source = driver_memory_at(driver, from);
    if (source != MEMORY_PAGEABLE && source != MEMORY_PINNED)
        return result;

    // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's API has it as an integer
    struct view bytes = view_of((const void *)from, size < SEARCHED_BYTES ? size : SEARCHED_BYTES);
    for (size_t offset = maps_find(bytes, 0); offset < bytes.size;
         offset = maps_find(bytes, offset + TENSORMAP_BYTES))
        if ((to + offset) % TENSORMAP_ALIGNMENT)
            tell_copy(call, to + offset, offset, size);
    return result;
}

static void before_launch(const struct call *call, CUfunction kernel, void **arguments,
                          void **extra)
{
    const struct driver *driver = watching_driver(call);
    if (driver)
        launches_note(driver, kernel, arguments, extra);
}

CUresult engine_cuMemcpy(const struct call *call, CUdeviceptr to, CUdeviceptr from, size_t size)
{
    return after_copy(call, CALL_REAL(call, cuMemcpy)(to, from, size), to, from, size);
}

CUresult engine_cuMemcpyAsync(const struct call *call, CUdeviceptr to, CUdeviceptr from,
                              size_t size, CUstream stream)
{
    return after_copy(call, CALL_REAL(call, cuMemcpyAsync)(to, from, size, stream), to, from, size);
}

CUresult engine_cuMemcpyHtoD_v2(const struct call *call, CUdeviceptr to, const void *from,
                                size_t size)
{
    CUresult result = CALL_REAL(call, cuMemcpyHtoD_v2)(to, from, size);
    return after_copy(call, result, to, (uintptr_t)from, size);
}

CUresult engine_cuMemcpyHtoDAsync_v2(const struct call *call, CUdeviceptr to, const void *from,
                                     size_t size, CUstream stream)
{
    CUresult result = CALL_REAL(call, cuMemcpyHtoDAsync_v2)(to, from, size, stream);
    return after_copy(call, result, to, (uintptr_t)from, size);
}

CUresult engine_cuMemcpyDtoH_v2(const struct call *call, void *to, CUdeviceptr from, size_t size)
{
    return after_call(call, CALL_REAL(call, cuMemcpyDtoH_v2)(to, from, size));
}

CUresult engine_cuMemcpyDtoHAsync_v2(const struct call *call, void *to, CUdeviceptr from,
                                     size_t size, CUstream stream)
{
    return after_call(call, CALL_REAL(call, cuMemcpyDtoHAsync_v2)(to, from, size, stream));
}

CUresult engine_cuLaunchKernel(const struct call *call, CUfunction kernel, unsigned grid_x,
                               unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,
                               unsigned block_z, unsigned shared_bytes, CUstream stream,
                               void **arguments, void **extra)
{
    before_launch(call, kernel, arguments, extra);
    CUresult result =
        CALL_REAL(call, cuLaunchKernel)(kernel, grid_x, grid_y, grid_z, block_x, block_y, block_z,
                                        shared_bytes, stream, arguments, extra);
    return after_call(call, result);
}

CUresult engine_cuLaunchCooperativeKernel(const struct call *call, CUfunction kernel,
                                          unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                          unsigned block_x, unsigned block_y, unsigned block_z,
                                          unsigned shared_bytes, CUstream stream, void **arguments)
{
    before_launch(call, kernel, arguments, NULL);
    CUresult result = CALL_REAL(call, cuLaunchCooperativeKernel)(
        kernel, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream, arguments);
    return after_call(call, result);
}

CUresult engine_cuLaunchKernelEx(const struct call *call, const CUlaunchConfig *config,
                                 CUfunction kernel, void **arguments, void **extra)
{
    before_launch(call, kernel, arguments, extra);
    return after_call(call, CALL_REAL(call, cuLaunchKernelEx)(config, kernel, arguments, extra));
}

CUresult engine_cuCtxSynchronize(const struct call *call, void *ignored)
{
    return after_call(call, CALL_REAL(call, cuCtxSynchronize)(ignored));
}

CUresult engine_cuCtxSynchronize_v2(const struct call *call, CUcontext context)
{
    return after_call(call, CALL_REAL(call, cuCtxSynchronize_v2)(context));
}

CUresult engine_cuStreamSynchronize(const struct call *call, CUstream stream)
{
    return after_call(call, CALL_REAL(call, cuStreamSynchronize)(stream));
}

CUresult engine_cuStreamQuery(const struct call *call, CUstream stream)
{
    return after_call(call, CALL_REAL(call, cuStreamQuery)(stream));
}

CUresult engine_cuEventSynchronize(const struct call *call, CUevent event)
{
    return after_call(call, CALL_REAL(call, cuEventSynchronize)(event));
}

CUresult engine_cuEventQuery(const struct call *call, CUevent event)
{
    return after_call(call, CALL_REAL(call, cuEventQuery)(event));
}
