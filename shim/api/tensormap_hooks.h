/* Tensor maps; see shim/api/hook_list.h. Enumerations are plain numbers here, since older
 * toolkits lack some. */
#pragma once

// clang-format off
#define TENSORMAP_HOOKS(X) \
    X(DRIVER, cuTensorMapEncodeTiled, 12000, \
      (void *map, unsigned type, unsigned rank, void *address, const uint64_t *sizes, \
       const uint64_t *strides, const uint32_t *box, const uint32_t *element_strides, \
       unsigned interleave, unsigned swizzle, unsigned promotion, unsigned fill), \
      (map, type, rank, address, sizes, strides, box, element_strides, interleave, swizzle, \
       promotion, fill)) \
    X(DRIVER, cuTensorMapEncodeIm2col, 12000, \
      (void *map, unsigned type, unsigned rank, void *address, const uint64_t *sizes, \
       const uint64_t *strides, const int *lower, const int *upper, unsigned channels, \
       unsigned pixels, const uint32_t *element_strides, unsigned interleave, unsigned swizzle, \
       unsigned promotion, unsigned fill), \
      (map, type, rank, address, sizes, strides, lower, upper, channels, pixels, element_strides, \
       interleave, swizzle, promotion, fill)) \
    X(DRIVER, cuTensorMapEncodeIm2colWide, 12080, \
      (void *map, unsigned type, unsigned rank, void *address, const uint64_t *sizes, \
       const uint64_t *strides, int lower, int upper, unsigned channels, unsigned pixels, \
       const uint32_t *element_strides, unsigned interleave, unsigned mode, unsigned swizzle, \
       unsigned promotion, unsigned fill), \
      (map, type, rank, address, sizes, strides, lower, upper, channels, pixels, element_strides, \
       interleave, mode, swizzle, promotion, fill)) \
    X(DRIVER, cuTensorMapReplaceAddress, 12000, (void *map, void *address), (map, address))

/* Only under JITLENS_CHECK=tensormap. Each row stands for its per-thread-stream twin as well.
 * cuCtxSynchronize ignores the argument that a row must have. */
#define WATCHED_HOOKS(X) \
    X(WATCHED, cuMemcpy, 4000, (CUdeviceptr to, CUdeviceptr from, size_t size), (to, from, size)) \
    X(WATCHED, cuMemcpyAsync, 4000, \
      (CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream), (to, from, size, stream)) \
    X(WATCHED, cuMemcpyHtoD_v2, 3020, \
      (CUdeviceptr to, const void *from, size_t size), (to, from, size)) \
    X(WATCHED, cuMemcpyHtoDAsync_v2, 3020, \
      (CUdeviceptr to, const void *from, size_t size, CUstream stream), (to, from, size, stream)) \
    X(WATCHED, cuMemcpyDtoH_v2, 3020, (void *to, CUdeviceptr from, size_t size), (to, from, size)) \
    X(WATCHED, cuMemcpyDtoHAsync_v2, 3020, \
      (void *to, CUdeviceptr from, size_t size, CUstream stream), (to, from, size, stream)) \
    X(WATCHED, cuLaunchKernel, 4000, \
      (CUfunction kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, \
       unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, \
       void **arguments, void **extra), \
      (kernel, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream, arguments, \
       extra)) \
    X(WATCHED, cuLaunchCooperativeKernel, 9000, \
      (CUfunction kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, \
       unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, \
       void **arguments), \
      (kernel, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream, \
       arguments)) \
    X(WATCHED, cuLaunchKernelEx, 11060, \
      (const CUlaunchConfig *config, CUfunction kernel, void **arguments, void **extra), \
      (config, kernel, arguments, extra)) \
    X(WATCHED, cuCtxSynchronize, 2000, (void *ignored), (ignored)) \
    X(WATCHED, cuCtxSynchronize_v2, 13000, (CUcontext context), (context)) \
    X(WATCHED, cuStreamSynchronize, 2000, (CUstream stream), (stream)) \
    X(WATCHED, cuStreamQuery, 2000, (CUstream stream), (stream)) \
    X(WATCHED, cuEventSynchronize, 2000, (CUevent event), (event)) \
    X(WATCHED, cuEventQuery, 2000, (CUevent event), (event))

#define WATCHED_RESULT CUresult
#define WATCHED_MISSING DRIVER_MISSING
#define WATCHED_EXPORTS(EXPORT, name)
// clang-format on
