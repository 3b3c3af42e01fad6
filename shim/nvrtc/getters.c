/* The handlers of nvrtcGetCUBIN and the other getters. After a hit, the cache entry answers. */
#include "shim/api/api.h"
#include "shim/nvrtc/compile.h"
#include "shim/nvrtc/program.h"

/* A second compile always replaces the log and the PTX, but other outputs only if it makes them. */
static bool was_replaced(const struct call *call, nvrtcProgram handle, enum nvrtc_output output)
{
    const struct nvrtc_library *library = nvrtc_library_of(call->real);
    size_t size = 0;
    return output == NVRTC_OUTPUT_LOG || output == NVRTC_OUTPUT_PTX || !library ||
           library->outputs[output].get_size(handle, &size) != NVRTC_SUCCESS || size > 0;
}

/* Returns the served output, or NULL if the real library must answer. */
static const struct view *find_served(const struct call *call, nvrtcProgram handle,
                                      enum nvrtc_output output)
{
    const struct nvrtc_program *program = nvrtc_program_find(handle);
    if (!nvrtc_program_was_served(program) || !nvrtc_result_has(&program->served, output) ||
        (program->state == PROGRAM_RECOMPILED && was_replaced(call, handle, output)))
        return NULL;
    return &program->served.outputs[output];
}

/* Compiles a served program so that the real library can answer. False if the code now differs. */
static bool prepare_real(const struct call *call, nvrtcProgram handle, const void *destination)
{
    return !destination || nvrtc_compile_for_real(call, handle, REASON_OUTPUT_NOT_STORED);
}

static nvrtcResult get_size(const struct call *call, nvrtcProgram handle, enum nvrtc_output output,
                            size_t *size)
{
    const struct view *served = size ? find_served(call, handle, output) : NULL;
    if (!served)
        return prepare_real(call, handle, size) ? CALL_REAL(call, nvrtcGetPTXSize)(handle, size)
                                                : NVRTC_ERROR_INTERNAL_ERROR;
    *size = served->size;
    return NVRTC_SUCCESS;
}

static nvrtcResult get(const struct call *call, nvrtcProgram handle, enum nvrtc_output output,
                       char *bytes)
{
    const struct view *served = bytes ? find_served(call, handle, output) : NULL;
    if (!served)
        return prepare_real(call, handle, bytes) ? CALL_REAL(call, nvrtcGetPTX)(handle, bytes)
                                                 : NVRTC_ERROR_INTERNAL_ERROR;
    memcpy(bytes, served->data, served->size);
    return NVRTC_SUCCESS;
}

#define DEFINE_GETTERS(name, output)                                                            \
    nvrtcResult engine_##name##Size(const struct call *call, nvrtcProgram handle, size_t *size) \
    {                                                                                           \
        return get_size(call, handle, output, size);                                            \
    }                                                                                           \
    nvrtcResult engine_##name(const struct call *call, nvrtcProgram handle, char *bytes)        \
    {                                                                                           \
        return get(call, handle, output, bytes);                                                \
    }

DEFINE_GETTERS(nvrtcGetPTX, NVRTC_OUTPUT_PTX)
DEFINE_GETTERS(nvrtcGetCUBIN, NVRTC_OUTPUT_CUBIN)
DEFINE_GETTERS(nvrtcGetLTOIR, NVRTC_OUTPUT_LTO_IR)
DEFINE_GETTERS(nvrtcGetNVVM, NVRTC_OUTPUT_LTO_IR) /* The older name, which NVRTC 13 dropped. */
DEFINE_GETTERS(nvrtcGetOptiXIR, NVRTC_OUTPUT_OPTIX_IR)
DEFINE_GETTERS(nvrtcGetProgramLog, NVRTC_OUTPUT_LOG)

static const char *find_lowered_name(const struct nvrtc_program *program, const char *expression)
{
    const struct nvrtc_strings *expressions = &program->request.expressions;
    for (size_t i = 0; i < expressions->count; i++)
        if (strcmp(expressions->items[i], expression) == 0)
            return nvrtc_result_lowered_name(&program->served, i);
    return NULL;
}

nvrtcResult engine_nvrtcGetLoweredName(const struct call *call, nvrtcProgram handle,
                                       const char *expression, const char **lowered)
{
    const struct nvrtc_program *program = nvrtc_program_find(handle);
    if (!expression || !lowered || !nvrtc_program_was_served(program))
        return CALL_REAL(call, nvrtcGetLoweredName)(handle, expression, lowered);
    if (program->state == PROGRAM_RECOMPILED &&
        CALL_REAL(call, nvrtcGetLoweredName)(handle, expression, lowered) == NVRTC_SUCCESS &&
        *lowered && **lowered)
        return NVRTC_SUCCESS;
    *lowered = find_lowered_name(program, expression);
    return *lowered ? NVRTC_SUCCESS : NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID;
}
