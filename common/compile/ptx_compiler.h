/* The driver's own PTX compiler, libnvidia-ptxjitcompiler, through its nvPTXCompiler API. It needs
 * no context, and its machine code is that of the driver's JIT. cuLinkCreate is no substitute:
 * it compiles relocatable code, which is slower. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/build_id.h"
#include "common/base/reason.h"

struct ptx_compiler {
    char *path;
    struct build_id id;
    char name[64];         /* For people, with its version. */
    unsigned cuda_version; /* As cuDriverGetVersion counts. */
    bool is_program;       /* See ptxas.h. */
};

/* Finds the compiler that belongs to the driver library at `driver_path`, without loading it. */
bool ptx_compiler_find(struct ptx_compiler *compiler, const char *driver_path,
                       unsigned driver_version);
void ptx_compiler_release(struct ptx_compiler *compiler);

/* The library's handle, for the life of the process. NULL for a program, and when the file is no
 * longer the one that `id` names. */
void *ptx_compiler_load(const struct ptx_compiler *compiler);

struct ptx_output {
    struct buffer cubin;
    struct buffer info_log;
    struct buffer error_log;
};

/* Compiles `ptx`, which a NUL follows, with blank-separated `options`. The caller releases
 * *output, which starts zeroed, whatever the result. */
enum reason ptx_compiler_run(const struct ptx_compiler *compiler, struct view ptx,
                             const char *options, struct ptx_output *output);
void ptx_output_release(struct ptx_output *output);
