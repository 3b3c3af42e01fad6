/* The parts of the stand-in libcuda. */
#pragma once

#include "common/base/digest.h"
#include "common/image/select.h"
#include "tests/fake/support.h"
#include "tests/fake/toolkit.h"

#include <cuda.h>

/* device.c */

bool device_initialized(void);
bool device_has_context(void);

/* The current context's device, or else the first, with the switches as cuInit read them. */
struct select_target device_target(void);

/* options.c: the CU_JIT_* options of one call. The arrays are the caller's. */

struct jit_options {
    unsigned count;
    CUjit_option *names;
    void **values;
};

/* Appends the compiler's options to *flags. */
CUresult options_to_flags(struct jit_options options, struct buffer *flags);

/* The option's value, or 0. */
uintptr_t options_value(struct jit_options options, CUjit_option name);

/* Fills the output options. The log counts as errors unless `result` is success. */
void options_answer(struct jit_options options, CUresult result, const struct tool_output *output);

/* build_time.c */

extern const char driver_build_time[];

/* jit.c */

struct code_input;

/* Appends to *output, from the driver's cache or else through the private entry point. */
CUresult jit_compile(const struct code_input *input, struct tool_output *output);

/* code.c: from images to one cubin. */

struct code_input {
    struct buffer payload;
    struct buffer flags; /* For PTX. */
    struct buffer cache_key;
    bool is_ptx;
};

/* Zeroed, then given options by code_init. */
struct code {
    struct code_input *inputs;
    size_t input_count;
    struct buffer flags;
    struct select_target target;
    unsigned requested_sm; /* CU_JIT_TARGET, or 0. */
    bool needs_link;
    struct tool_output output;
};

CUresult code_init(struct code *code, struct jit_options options);
void code_release(struct code *code);

/* Copies the entry that the driver chooses from a wrapper or an image. */
CUresult code_add(struct code *code, const void *image);

/* Compiles and links the inputs into code->output. */
CUresult code_build(struct code *code);

/* cubin.c: reads cubins that the toolkit made. */

/* Of the functions' code and the initialised data, leaving out notes about the compile. */
struct digest cubin_code_digest(struct view cubin);

/* How many kernels, or else variables, have this name. NULL matches any. */
unsigned cubin_count_symbols(struct view cubin, bool kernels, const char *name);

/* The first versions of entry points, whose names cuda.h gives to later ones. */

#undef cuGetProcAddress
#undef cuLinkCreate
#undef cuLinkAddData
#undef cuLinkAddFile
CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags);
CUresult cuLinkCreate(unsigned count, CUjit_option *names, void **values, CUlinkState *state);
CUresult cuLinkAddData(CUlinkState state, CUjitInputType type, void *data, size_t size,
                       const char *name, unsigned count, CUjit_option *names, void **values);
CUresult cuLinkAddFile(CUlinkState state, CUjitInputType type, const char *path, unsigned count,
                       CUjit_option *names, void **values);
