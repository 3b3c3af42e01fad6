/* The handlers of the calls that create, extend and destroy an nvrtcProgram. */
#include "shim/nvrtc/program.h"

#include "shim/engine/engine.h"
#include "shim/nvrtc/opaque.h"

#include <stdlib.h>

static struct handle_map programs;

struct nvrtc_program *nvrtc_program_find(nvrtcProgram handle)
{
    engine_lock();
    struct nvrtc_program *program = handle_map_find(&programs, handle);
    engine_unlock();
    return program;
}

static void destroy(struct nvrtc_program *program)
{
    if (!program)
        return;
    nvrtc_request_release(&program->request);
    nvrtc_result_release(&program->served);
    free(program);
}

/* NULL when memory runs out. */
static struct nvrtc_program *add(nvrtcProgram handle, const char *source, const char *name,
                                 int header_count, const char *const *headers,
                                 const char *const *header_names)
{
    struct nvrtc_program *program = calloc(1, sizeof(*program));
    if (!program)
        return NULL;

    struct nvrtc_request *request = &program->request;
    request->name = name ? strdup(name) : NULL;
    request->source = strdup(source);
    if ((name && !request->name) || !request->source ||
        !nvrtc_strings_add(&request->headers, header_count, headers) ||
        !nvrtc_strings_add(&request->header_names, header_count, header_names))
        program->bypass = REASON_OUT_OF_MEMORY;

    engine_lock();
    struct nvrtc_program *displaced = handle_map_put(&programs, handle, &program->node);
    engine_unlock();
    destroy(displaced);
    return program;
}

nvrtcResult engine_nvrtcCreateProgram(const struct call *call, nvrtcProgram *handle,
                                      const char *source, const char *name, int header_count,
                                      const char *const *headers, const char *const *header_names)
{
    nvrtcResult result = CALL_REAL(call, nvrtcCreateProgram)(handle, source, name, header_count,
                                                             headers, header_names);
    if (result == NVRTC_SUCCESS)
        add(*handle, source, name, header_count, headers, header_names);
    return result;
}

nvrtcResult engine___nvrtcCPEx(const struct call *call, nvrtcProgram *handle, const char *source,
                               const char *name, int header_count, const char *const *headers,
                               const char *const *header_names, int private_count,
                               const int *private_kinds, void *const *private_values)
{
    nvrtcResult result =
        CALL_REAL(call, __nvrtcCPEx)(handle, source, name, header_count, headers, header_names,
                                     private_count, private_kinds, private_values);
    struct nvrtc_program *program =
        result == NVRTC_SUCCESS ? add(*handle, source, name, header_count, headers, header_names)
                                : NULL;
    if (!program)
        return result;

    struct nvrtc_private_arguments arguments = {private_count, private_kinds, private_values};
    program->is_opaque = true;
    if (!program->bypass)
        program->bypass = nvrtc_opaque_identify(arguments, &program->creator);
    return result;
}

nvrtcResult engine_nvrtcDestroyProgram(const struct call *call, nvrtcProgram *handle)
{
    /* Forget it first: once it is destroyed, another thread may be given the same handle. */
    engine_lock();
    struct nvrtc_program *program = handle ? handle_map_take(&programs, *handle) : NULL;
    engine_unlock();
    destroy(program);
    return CALL_REAL(call, nvrtcDestroyProgram)(handle);
}

nvrtcResult engine_nvrtcAddNameExpression(const struct call *call, nvrtcProgram handle,
                                          const char *expression)
{
    struct nvrtc_program *program = nvrtc_program_find(handle);
    if (expression && nvrtc_program_was_served(program))
        return NVRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION;
    nvrtcResult result = CALL_REAL(call, nvrtcAddNameExpression)(handle, expression);
    if (program && result == NVRTC_SUCCESS &&
        !nvrtc_strings_add(&program->request.expressions, 1, &expression))
        program->bypass = REASON_OUT_OF_MEMORY;
    return result;
}

nvrtcResult engine_nvrtcSetFlowCallback(const struct call *call, nvrtcProgram handle,
                                        int (*callback)(void *, void *), void *payload)
{
    struct nvrtc_program *program = nvrtc_program_find(handle);
    nvrtcResult result = CALL_REAL(call, nvrtcSetFlowCallback)(handle, callback, payload);
    if (program && result == NVRTC_SUCCESS)
        program->bypass = REASON_FLOW_CALLBACK;
    return result;
}
