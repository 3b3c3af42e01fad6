/* Times NVRTC in a fresh process, and prints a line "WALL_NS CPU_NS CHECKSUM" for each program.
 *
 *   compile SOURCE_FILE PROGRAMS OPTION...
 *
 * The programs differ in the macro VARIANT. A time runs from nvrtcCreateProgram, through reading
 * the cubin, to nvrtcDestroyProgram, so the first one includes all one-time set-up. */
#include "common/base/clock.h"
#include "common/base/file.h"

#include <cuda.h>
#include <dlfcn.h>
#include <err.h>
#include <inttypes.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>

static void require(nvrtcResult result)
{
    if (result != NVRTC_SUCCESS)
        errx(1, "%s", nvrtcGetErrorString(result));
}

/* NVRTC starts the driver for its own cache. An application pays for that in any case. */
static void start_driver_if_present(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    __typeof__(cuInit) *start = library ? dlsym(library, "cuInit") : NULL;
    if (start)
        start(0);
}

static void fail_with_log(nvrtcProgram program)
{
    size_t size_bytes;
    require(nvrtcGetProgramLogSize(program, &size_bytes));
    char *log = malloc(size_bytes);
    require(nvrtcGetProgramLog(program, log));
    errx(1, "%.800s", log);
}

static void time_program(const char *source, int count, const char *const *options)
{
    nvrtcProgram program;
    size_t size_bytes;
    uint64_t start_cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    uint64_t start_ns = clock_monotonic_ns();
    require(nvrtcCreateProgram(&program, source, "program.cu", 0, NULL, NULL));
    if (nvrtcCompileProgram(program, count, options) != NVRTC_SUCCESS)
        fail_with_log(program);
    require(nvrtcGetCUBINSize(program, &size_bytes));
    char *cubin = malloc(size_bytes);
    require(nvrtcGetCUBIN(program, cubin));
    require(nvrtcDestroyProgram(&program));
    uint64_t elapsed_ns = clock_monotonic_ns() - start_ns;
    uint64_t cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - start_cpu_ns;

    uint64_t checksum = size_bytes;
    for (size_t i = 0; i < size_bytes; i++)
        checksum = checksum * 131 + (unsigned char)cubin[i];
    printf("%" PRIu64 " %" PRIu64 " %" PRIx64 "\n", elapsed_ns, cpu_ns, checksum);
    free(cubin);
}

int main(int argc, const char **argv)
{
    if (argc < 3)
        errx(2, "usage: compile SOURCE_FILE PROGRAMS OPTION...");
    struct buffer source = {0};
    if (!file_read(argv[1], 1 << 20, &source))
        err(1, "%s", argv[1]);
    long programs = strtol(argv[2], NULL, 10);

    start_driver_if_present();
    char variant[40];
    const char **options = argv + 2;
    options[0] = variant;
    for (long i = 0; i < programs; i++) {
        snprintf(variant, sizeof(variant), "-DVARIANT=%ld", i);
        time_program(buffer_string(&source), argc - 2, options);
    }
    buffer_release(&source);
    return 0;
}
