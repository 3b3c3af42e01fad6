/* Opens the engine before main in a process that may be a compiler program, or one of its steps.
 * Every other process pays only for a look at its arguments. The engine then tells a compiler by
 * the content of its executable. */
#include "common/base/file.h"
#include "shim/hooks/engine.h"
#include "shim/hooks/guard.h"

#include <stdlib.h>

enum {
    SMALLEST_NVIDIA_COMPILER_BYTES = 20 << 20
};

/* `parts` ends with NULL. */
static bool holds_any(const char *text, const char *const *parts)
{
    while (*parts && !strstr(text, *parts))
        parts++;
    return *parts != NULL;
}

static bool any_argument_holds(char **argv, const char *const *parts)
{
    while (*++argv && !holds_any(*argv, parts))
        continue;
    return *argv != NULL;
}

static bool may_be_clang_on_gpu_code(char **argv)
{
    static const char *const step_options[] = {"-fcuda-", "-fhip-", "-cuid=", "-aux-triple", NULL};
    static const char *const driver_options[] = {"-device-only", "-host-only", NULL};
    if (strcmp(argv[1], "-cc1") == 0)
        return any_argument_holds(argv, step_options);
    return strstr(basename(argv[0]), "clang") && any_argument_holds(argv, driver_options);
}

/* The name of one of NVIDIA's compilers may have a suffix, as ptxas-blackwell does. Under any other
 * name, it is a large executable with the arguments of a GPU compiler. */
static bool may_be_nvidia_compiler(char **argv)
{
    static const char *const names[] = {"nvcc", "cicc", "ptxas", "nvlink", "tileiras", NULL};
    static const char *const arguments[] = {".cu", ".ptx", "sm_", "compute_", NULL};
    struct stat status;
    return holds_any(basename(argv[0]), names) ||
           (any_argument_holds(argv, arguments) && !strstr(basename(argv[0]), "python") &&
            stat("/proc/self/exe", &status) == 0 &&
            status.st_size >= SMALLEST_NVIDIA_COMPILER_BYTES);
}

/* glibc passes a constructor the arguments of main. */
__attribute__((constructor)) static void start_program(int argc, char **argv)
{
    bool may_be_compiler =
        argc > 1 && (may_be_clang_on_gpu_code(argv) || may_be_nvidia_compiler(argv));
    if (argc < 1 || (!may_be_compiler && !getenv(ACCESS_LOG_VARIABLE)))
        return;
    struct guard guard;
    file_warnings_are_off = true;
    guard_enter(&guard);
    const struct engine_api *engine = engine_open();
    if (engine)
        engine->start_program(argv, may_be_compiler);
    guard_leave(&guard);
}
