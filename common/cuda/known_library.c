#include "common/cuda/known_library.h"

#include "common/base/array.h"

#include <string.h>

static bool name_starts_with(const char *path, const char *start)
{
    return strncmp(basename(path), start, strlen(start)) == 0;
}

const char *library_closed_product(const char *path)
{
    static const struct {
        const char *start, *product;
    } rows[] = {
        {"libcublas", "cuBLAS"},     {"libcudnn", "cuDNN"},       {"libcufft", "cuFFT"},
        {"libcurand", "cuRAND"},     {"libcusolver", "cuSOLVER"}, {"libcusparseLt", "cuSPARSELt"},
        {"libcusparse", "cuSPARSE"}, {"libcutensor", "cuTENSOR"}, {"libcudss", "cuDSS"},
        {"libnvinfer", "TensorRT"},  {"libnpp", "NPP"},           {"libnvjpeg", "nvJPEG"},
        {"libnvoptix", "OptiX"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(rows); i++)
        if (name_starts_with(path, rows[i].start))
            return rows[i].product;
    return NULL;
}

bool library_only_passes_on(const char *path)
{
    static const char *const starts[] = {"libffi.",     "libffi-",   "_ctypes.", "_cffi_backend.",
                                         "python",      "libpython", "libc.so",  "ld-linux",
                                         "cuda_utils.", "libjitlens"};
    for (size_t i = 0; i < ARRAY_COUNT(starts); i++)
        if (name_starts_with(path, starts[i]))
            return true;
    static const char *const parts[] = {"/cuda/bindings/", "-packages/cuda/core/",
                                        "-packages/cuda/_cuda/", "-packages/cuda/_lib/",
                                        "-packages/pycuda/"};
    for (size_t i = 0; i < ARRAY_COUNT(parts); i++)
        if (strstr(path, parts[i]))
            return true;
    return false;
}
