/* The handlers of libNVVM. */
#include "common/base/array.h"
#include "common/base/text.h"
#include "shim/link/toolkit.h"

#include <stdlib.h>

enum {
    NVVM_OUT_OF_MEMORY = 1
};

static const struct link_api api = {
    .title = "nvvm",
    .prefix = "nvvm",
    .known_names = NVVM_HOOKS(TOOLKIT_HOOK_AS_WORDS) " nvvmVersion nvvmIRVersion nvvmLLVMVersion"
                                                     " nvvmGetErrorString nvvmDisableConcurrentAPI"
                                                     " __nvvmHandleTarget ",
    .version = "nvvmVersion",
    .getters = {[OUTPUT_INFO_LOG] = "nvvmGetProgramLog", [OUTPUT_PTX] = "nvvmGetCompiledResult"}};

static _Thread_local void *newest_handle;

static int replay_with_options(struct link *link, const struct link_step *step)
{
    const char **options = NULL;
    size_t count = 0;
    int result = 0;
    struct view rest = step->request.arguments;
    for (struct view option; !result && text_next_field(&rest, '\0', &option);) {
        const char **slot = ARRAY_PUSH(options, count);
        if (slot)
            *slot = (const char *)option.data;
        else
            result = NVVM_OUT_OF_MEMORY;
    }
    if (!result)
        result = CALL_REAL(step, nvvmCompileProgram)(link->handle, (int)count, options);
    free((void *)options);
    return result;
}

static int replay(struct link *link, const struct link_step *step)
{
    const struct link_request *request = &step->request;
    if (request->action == LINK_VERIFY || request->action == LINK_COMPLETE)
        return replay_with_options(link, step);
    return CALL_REAL(step, nvvmAddModuleToProgram)(link->handle, (const char *)request->data.data,
                                                   request->data.size, request->name);
}

static const struct link_adapter adapter = {.kind = LOG_COMPILE,
                                            .entry_kind = "nvvm",
                                            .link_bytes = sizeof(struct toolkit_link),
                                            .replay = replay,
                                            .before_capture = toolkit_before_capture,
                                            .capture = toolkit_capture};

int engine_nvvmCreateProgram(const struct call *call, void **handle)
{
    struct key key;
    struct toolkit_link *self = handle ? toolkit_new(&adapter, &api, call, &key) : NULL;
    int result = CALL_REAL(call, nvvmCreateProgram)(handle);
    if (!self)
        return result;
    self->wanted_outputs = 1U << OUTPUT_PTX;
    newest_handle = *handle;
    return link_created(&self->link, &key, *handle, result);
}

int engine_nvvmDestroyProgram(const struct call *call, void **handle)
{
    struct link *link = handle ? link_take(&adapter, call, *handle) : NULL;
    int result = CALL_REAL(call, nvvmDestroyProgram)(handle);
    link_free(link);
    return result;
}

static struct link *find(void *handle)
{
    struct link *link = link_find(&adapter, handle);
    if (link && !link->bypass && ((struct toolkit_link *)link)->library->has_unseen_calls)
        link_bypass(link, REASON_LINK_UNKNOWN_LIBRARY);
    return link;
}

static int add(const struct call *call, enum link_action action, void *handle, struct view data,
               const char *name)
{
    struct link *link = find(handle);
    struct link_request request = {
        .action = action, .type_name = "nvvm", .data = data, .name = name};
    int result;
    if (link && link_serve(link, call, &request, &result))
        return result;
    return link_finish(link, CALL_REAL(call, nvvmAddModuleToProgram)(
                                 handle, (const char *)data.data, data.size, name));
}

int engine_nvvmAddModuleToProgram(const struct call *call, void *handle, const char *data,
                                  size_t size, const char *name)
{
    return add(call, LINK_ADD_DATA, handle, view_of(data, size), name);
}

int engine_nvvmLazyAddModuleToProgram(const struct call *call, void *handle, const char *data,
                                      size_t size, const char *name)
{
    return add(call, LINK_ADD_LAZILY, handle, view_of(data, size), name);
}

static int run(const struct call *call, enum link_action action, void *handle, int count,
               const char *const *options)
{
    struct link *link = find(handle);
    if (link) {
        if (count < 0)
            link_bypass(link, REASON_UNKNOWN_OPTION);
        else
            toolkit_set_options(link, (size_t)count, options);
        struct link_request request = {.action = action, .arguments = buffer_view(&link->options)};
        int result;
        if (link_serve(link, call, &request, &result))
            return result;
    }
    return link_finish(link, CALL_REAL(call, nvvmCompileProgram)(handle, count, options));
}

int engine_nvvmVerifyProgram(const struct call *call, void *handle, int count,
                             const char *const *options)
{
    return run(call, LINK_VERIFY, handle, count, options);
}

int engine_nvvmCompileProgram(const struct call *call, void *handle, int count,
                              const char *const *options)
{
    return run(call, LINK_COMPLETE, handle, count, options);
}

TOOLKIT_GETTERS(adapter, nvvmGetProgramLog, OUTPUT_INFO_LOG)
TOOLKIT_GETTERS(adapter, nvvmGetCompiledResult, OUTPUT_PTX)

/* NVIDIA's own tools get private functions from this call, and can then bypass our hooks. */
uintptr_t engine___nvvmHandle(const struct call *call, uintptr_t code)
{
    struct link_library *library = link_library_of(&api, call->real);
    if (library)
        library->has_unseen_calls = true;
    struct link *link = find(newest_handle);
    if (link)
        link_catch_up(link, call);
    return CALL_REAL(call, __nvvmHandle)(code);
}
