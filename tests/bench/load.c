/* Times loads in a fresh process, and prints the figures as JSON.
 *
 *   load module|library FIRST_IMAGE IMAGE KERNEL REPEATS
 *   load hold
 *
 * FIRST_IMAGE, which has a kernel "answer", takes the one-time costs. A load ends when its kernel
 * is ready to launch. "hold" keeps a context until its input ends, so that the GPU is not shut down
 * and started again between other processes. */
#include "common/base/clock.h"
#include "common/base/file.h"

#include <cuda.h>
#include <dlfcn.h>
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define DRIVER_FUNCTIONS(X)     \
    X(cuInit)                   \
    X(cuDeviceGet)              \
    X(cuDevicePrimaryCtxRetain) \
    X(cuCtxSetCurrent)          \
    X(cuModuleLoadData)         \
    X(cuModuleGetFunction)      \
    X(cuModuleUnload)           \
    X(cuLibraryLoadData)        \
    X(cuLibraryGetKernel)       \
    X(cuKernelGetFunction)      \
    X(cuLibraryUnload)

static struct {
#define AS_MEMBER(name) __typeof__(name) *(name);
    DRIVER_FUNCTIONS(AS_MEMBER)
} driver;

#define CALL(name, ...) require(#name, driver.name(__VA_ARGS__))

static void require(const char *name, CUresult result)
{
    if (result != CUDA_SUCCESS)
        errx(1, "%s gave %d", name, result);
}

static void *find(void *library, const char *name)
{
    void *function = dlsym(library, name);
    if (!function)
        errx(1, "the driver has no %s", name);
    return function;
}

static void start_driver(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library)
        errx(1, "%s", dlerror());
#define AS_LOOKUP(name) driver.name = find(library, #name);
    DRIVER_FUNCTIONS(AS_LOOKUP)

    CUdevice device;
    CUcontext context;
    CALL(cuInit, 0);
    CALL(cuDeviceGet, &device, 0);
    CALL(cuDevicePrimaryCtxRetain, &context, device);
    CALL(cuCtxSetCurrent, context);
}

static uint64_t time_module_ns(const void *image, const char *name)
{
    CUmodule module;
    CUfunction function;
    uint64_t start_ns = clock_monotonic_ns();
    CALL(cuModuleLoadData, &module, image);
    CALL(cuModuleGetFunction, &function, module, name);
    uint64_t elapsed_ns = clock_monotonic_ns() - start_ns;
    CALL(cuModuleUnload, module);
    return elapsed_ns;
}

static uint64_t time_library_ns(const void *image, const char *name)
{
    CUlibrary library;
    CUkernel kernel;
    CUfunction function;
    uint64_t start_ns = clock_monotonic_ns();
    CALL(cuLibraryLoadData, &library, image, NULL, NULL, 0, NULL, NULL, 0);
    CALL(cuLibraryGetKernel, &kernel, library, name);
    CALL(cuKernelGetFunction, &function, kernel);
    uint64_t elapsed_ns = clock_monotonic_ns() - start_ns;
    CALL(cuLibraryUnload, library);
    return elapsed_ns;
}

static struct buffer read_whole(const char *path)
{
    struct buffer content = {0};
    if (!file_read(path, 1 << 30, &content))
        err(1, "%s", path);
    return content;
}

static unsigned long resident_kb(void)
{
    static const char label[] = "VmRSS:";
    struct buffer status = read_whole("/proc/self/status");
    const char *line = strstr(buffer_string(&status), label);
    if (!line)
        errx(1, "the kernel does not report %s", label);
    unsigned long size_kb = strtoul(line + strlen(label), NULL, 10);
    buffer_release(&status);
    return size_kb;
}

static int hold(void)
{
    start_driver();
    puts("ready");
    fflush(stdout);
    return getchar() == EOF ? 0 : 1;
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "hold") == 0)
        return hold();
    if (argc != 6)
        errx(2, "usage: load module|library FIRST_IMAGE IMAGE KERNEL REPEATS");
    uint64_t (*time_ns)(const void *, const char *) =
        strcmp(argv[1], "library") == 0 ? time_library_ns : time_module_ns;
    struct buffer first_image = read_whole(argv[2]);
    struct buffer image = read_whole(argv[3]);
    long repeats = strtol(argv[5], NULL, 10);

    start_driver();
    uint64_t first_ns = time_ns(first_image.data, "answer");
    printf("{\"first_ns\": %" PRIu64 ", \"resident_kb\": %lu, \"load_ns\": [", first_ns,
           resident_kb());
    for (long i = 0; i < repeats; i++)
        printf("%s%" PRIu64, i ? ", " : "", time_ns(image.data, argv[4]));
    puts("]}");
    buffer_release(&first_image);
    buffer_release(&image);
    return 0;
}
