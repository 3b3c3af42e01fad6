/* The driver's own PTX compiler, libnvidia-ptxjitcompiler, through its nvPTXCompiler API. It needs
 * no context, and its machine code is that of the driver's JIT. cuLinkCreate is no substitute:
 * it compiles relocatable code, which is slower. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/reason.h"
#include "common/host/build_id.h"

struct ptx_compiler {
    char *path;
    struct build_id id;
    char name[64];         /* For people, with its version. */
    unsigned cuda_version; /* As cuDriverGetVersion counts. */
    char *driver_path;     /* Of the libcuda that it belongs to. NULL for a ptxas; see ptxas.h. */
    bool is_named_for_driver; /* Its file's name and the driver's carry one version. */
    struct ptx_compiler_memory *memory;
};

/* What a process learns of a compiler by using it. Any thread may add to it. */
struct ptx_compiler_memory {
    struct ptx_compiler_api *_Atomic api; /* Once the library is loaded. */
    _Atomic bool refuses_threads;         /* It has no --split-compile. */
};

static inline bool ptx_compiler_is_program(const struct ptx_compiler *compiler)
{
    return !compiler->driver_path;
}

void ptx_compiler_release(struct ptx_compiler *compiler);

/* Whether a loaded compiler library says that it is of that CUDA version. */
bool ptx_compiler_is_of_release(void *handle, unsigned cuda_version);

/* Loads the library for good and returns its handle. Only the first call enters the dynamic loader.
 * NULL for a ptxas, and if the file no longer has the build-id `id`. */
void *ptx_compiler_load(const struct ptx_compiler *compiler);

struct ptx_output {
    struct buffer cubin;
    struct buffer info_log;
    struct buffer error_log;
};

/* Compiles `ptx`, which must end in a NUL beyond its size, with space-separated `options`. Pass a
 * zeroed *output, and release it whatever the result. */
enum reason ptx_compiler_run(const struct ptx_compiler *compiler, struct view ptx,
                             const char *options, struct ptx_output *output);
void ptx_output_release(struct ptx_output *output);
