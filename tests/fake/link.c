/* cuLink*. */
#include "tests/fake/driver.h"

#include "common/base/file.h"

#include <stdlib.h>

struct CUlinkState_st {
    struct code code;
    struct jit_options options;
};

CUresult cuLinkCreate_v2(unsigned count, CUjit_option *names, void **values, CUlinkState *state)
{
    if (!device_has_context())
        return CUDA_ERROR_INVALID_CONTEXT;
    CUlinkState link = fake_allocate(sizeof(*link));
    link->options = (struct jit_options){count, names, values};
    link->code.needs_link = true;
    CUresult result = code_init(&link->code, link->options);
    if (result == CUDA_SUCCESS)
        *state = link;
    else
        cuLinkDestroy(link);
    return result;
}

CUresult cuLinkAddData_v2(CUlinkState state, CUjitInputType type, void *data, size_t size,
                          const char *name, unsigned count, CUjit_option *names, void **values)
{
    (void)name;
    fake_log_call("link_add");
    if (!device_has_context())
        return CUDA_ERROR_INVALID_CONTEXT;
    if (!data || !size || type > CU_JIT_INPUT_FATBINARY)
        return CUDA_ERROR_INVALID_VALUE;
    struct buffer *flags = &state->code.flags;
    size_t shared_size = flags->size;
    CUresult result = options_to_flags((struct jit_options){count, names, values}, flags);
    if (result == CUDA_SUCCESS)
        result = code_add(&state->code, data);
    buffer_truncate(flags, shared_size);
    return result;
}

CUresult cuLinkAddFile_v2(CUlinkState state, CUjitInputType type, const char *path, unsigned count,
                          CUjit_option *names, void **values)
{
    struct buffer content = {0};
    CUresult result = CUDA_ERROR_FILE_NOT_FOUND;
    if (path && file_read(path, SIZE_MAX / 2, &content))
        result =
            cuLinkAddData_v2(state, type, content.data, content.size, path, count, names, values);
    buffer_release(&content);
    return result;
}

CUresult cuLinkComplete(CUlinkState state, void **cubin, size_t *size)
{
    fake_log_call("link");
    struct code *code = &state->code;
    CUresult result = code_build(code);
    options_answer(state->options, result, &code->output);
    *cubin = code->output.cubin.data;
    if (size)
        *size = code->output.cubin.size;
    return result;
}

CUresult cuLinkDestroy(CUlinkState state)
{
    code_release(&state->code);
    free(state);
    return CUDA_SUCCESS;
}

CUresult cuLinkCreate(unsigned count, CUjit_option *names, void **values, CUlinkState *state)
{
    return cuLinkCreate_v2(count, names, values, state);
}

CUresult cuLinkAddData(CUlinkState state, CUjitInputType type, void *data, size_t size,
                       const char *name, unsigned count, CUjit_option *names, void **values)
{
    return cuLinkAddData_v2(state, type, data, size, name, count, names, values);
}

CUresult cuLinkAddFile(CUlinkState state, CUjitInputType type, const char *path, unsigned count,
                       CUjit_option *names, void **values)
{
    return cuLinkAddFile_v2(state, type, path, count, names, values);
}
