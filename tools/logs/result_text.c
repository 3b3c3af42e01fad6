#include "tools/logs/result_text.h"

#include "common/base/array.h"
#include "common/log/schema.h"

#include <cuda.h>
#include <nvJitLink.h>
#include <nvrtc.h>
#include <signal.h>

enum {
    SIGNAL_BASE = 128
};

// clang-format off
#define DRIVER(name) {"cu", CUDA_ERROR_##name, "CUDA_ERROR_" #name}
#define NVRTC(name) {"nvrtc", NVRTC_ERROR_##name, "NVRTC_ERROR_" #name}
#define LINKER(name) {"nvJitLink", NVJITLINK_ERROR_##name, "NVJITLINK_ERROR_" #name}

/* The codes that a load, a compile or a link can return. */
static const struct {
    const char *api_start;
    int result;
    const char *name;
} codes[] = {
    DRIVER(INVALID_VALUE), DRIVER(OUT_OF_MEMORY), DRIVER(NOT_INITIALIZED), DRIVER(DEINITIALIZED),
    DRIVER(INVALID_IMAGE), DRIVER(INVALID_CONTEXT), DRIVER(NO_BINARY_FOR_GPU), DRIVER(INVALID_PTX),
    DRIVER(JIT_COMPILER_NOT_FOUND), DRIVER(UNSUPPORTED_PTX_VERSION),
    DRIVER(JIT_COMPILATION_DISABLED), DRIVER(INVALID_SOURCE), DRIVER(FILE_NOT_FOUND),
    DRIVER(SHARED_OBJECT_SYMBOL_NOT_FOUND), DRIVER(SHARED_OBJECT_INIT_FAILED),
    DRIVER(INVALID_HANDLE), DRIVER(NOT_FOUND), DRIVER(ILLEGAL_ADDRESS), DRIVER(MISALIGNED_ADDRESS),
    DRIVER(LAUNCH_FAILED), DRIVER(NOT_SUPPORTED), DRIVER(UNKNOWN),
    NVRTC(OUT_OF_MEMORY), NVRTC(INVALID_INPUT), NVRTC(INVALID_PROGRAM), NVRTC(INVALID_OPTION),
    NVRTC(COMPILATION), NVRTC(BUILTIN_OPERATION_FAILURE), NVRTC(NAME_EXPRESSION_NOT_VALID),
    NVRTC(INTERNAL_ERROR),
    LINKER(UNRECOGNIZED_OPTION), LINKER(MISSING_ARCH), LINKER(INVALID_INPUT), LINKER(PTX_COMPILE),
    LINKER(NVVM_COMPILE), LINKER(INTERNAL),
    {"nvvm", 4, "NVVM_ERROR_INVALID_INPUT"}, {"nvvm", 6, "NVVM_ERROR_INVALID_IR"},
    {"nvvm", 7, "NVVM_ERROR_INVALID_OPTION"}, {"nvvm", 9, "NVVM_ERROR_COMPILATION"},
};
// clang-format on

static const char *name_of_code(const char *api, int result)
{
    for (size_t i = 0; i < ARRAY_COUNT(codes); i++)
        if (codes[i].result == result &&
            strncmp(api, codes[i].api_start, strlen(codes[i].api_start)) == 0)
            return codes[i].name;
    return NULL;
}

const char *result_text(const char *api, int result)
{
    struct buffer text = {0};
    api = name_or(api, "cu");
    const char *name = name_of_code(api + strspn(api, "_"), result);
    if (name)
        buffer_printf(&text, "error %d (%s)", result, name);
    else if (strcmp(api, LOG_API_OF_PROGRAMS) != 0)
        buffer_printf(&text, "error %d", result);
    else if (result > SIGNAL_BASE && result < SIGNAL_BASE + SIGSYS)
        buffer_printf(&text, "signal %d (%s)", result - SIGNAL_BASE,
                      strsignal(result - SIGNAL_BASE));
    else
        buffer_printf(&text, "exit code %d", result);
    return name_from_buffer(&text);
}
