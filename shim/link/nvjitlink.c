/* The handlers of nvJitLink. */
#include "common/base/array.h"
#include "common/base/text.h"
#include "shim/link/toolkit.h"

enum {
    INPUT_ANY = 10
};

/* By nvJitLinkInputType. An index (7) names other files, so it is left out. */
static const char *const type_names[] = {
    [1] = "cubin", "ptx", "lto", "fatbin", "object", "library", [INPUT_ANY] = "any"};

static const struct link_api api = {
    .title = "nvjitlink",
    .prefix = "nvJitLink",
    .known_names = NVJITLINK_HOOKS(TOOLKIT_HOOK_AS_WORDS) " nvJitLinkVersion __nvJitLinkAPI ",
    .version = "nvJitLinkVersion",
    .add_data = "nvJitLinkAddData",
    .getters = {"nvJitLinkGetErrorLog", "nvJitLinkGetInfoLog", "nvJitLinkGetLinkedCubin",
                "nvJitLinkGetLinkedPtx", "nvJitLinkGetLinkedLTOIR"}};

static int replay(struct link *link, const struct link_step *step)
{
    const struct link_request *request = &step->request;
    if (request->action == LINK_COMPLETE)
        return CALL_REAL(step, nvJitLinkComplete)(link->handle);
    if (request->action == LINK_ADD_FILE)
        return CALL_REAL(step, nvJitLinkAddFile)(link->handle, request->type, request->name);
    real_nvJitLinkAddData *add =
        step->real ? step->real : ((struct toolkit_link *)link)->library->add_data;
    return add(link->handle, request->type, request->data.data, request->data.size, request->name);
}

static const struct link_adapter adapter = {.kind = LOG_LINK,
                                            .entry_kind = "link",
                                            .link_bytes = sizeof(struct toolkit_link),
                                            .reads_past_size = true,
                                            .replay = replay,
                                            .before_capture = toolkit_before_capture,
                                            .capture = toolkit_capture};

static enum link_output implied_output(const struct link *link)
{
    struct view rest = buffer_view(&link->options);
    for (struct view option; text_next_field(&rest, '\0', &option);)
        if (view_equal(option, view_of_string("-ptx")))
            return OUTPUT_PTX;
    return OUTPUT_CUBIN;
}

int engine_nvJitLinkCreate(const struct call *call, void **handle, uint32_t count,
                           const char *const *options)
{
    struct key key;
    struct toolkit_link *self = handle ? toolkit_new(&adapter, &api, call, &key) : NULL;
    int result = CALL_REAL(call, nvJitLinkCreate)(handle, count, options);
    if (!self)
        return result;
    toolkit_set_options(&self->link, count, options);
    key_add(&key, "options", buffer_view(&self->link.options));
    self->wanted_outputs = 1U << implied_output(&self->link);
    return link_created(&self->link, &key, *handle, result);
}

int engine_nvJitLinkDestroy(const struct call *call, void **handle)
{
    struct link *link = handle ? link_take(&adapter, call, *handle) : NULL;
    int result = CALL_REAL(call, nvJitLinkDestroy)(handle);
    link_free(link);
    return result;
}

static bool serve_input(struct link *link, const struct call *call, struct link_request request,
                        int *result)
{
    if ((size_t)request.type < ARRAY_COUNT(type_names))
        request.type_name = type_names[request.type];
    request.is_untyped = request.type == INPUT_ANY;
    if (!request.type_name)
        link_bypass(link, REASON_LINK_OPEN_INPUT);
    return link_serve(link, call, &request, result);
}

int engine_nvJitLinkAddData(const struct call *call, void *handle, int type, const void *data,
                            size_t size, const char *name)
{
    struct link *link = link_find(&adapter, handle);
    struct link_request request = {
        .action = LINK_ADD_DATA, .type = type, .data = view_of(data, size), .name = name};
    int result;
    if (link && serve_input(link, call, request, &result))
        return result;
    return link_finish(link, CALL_REAL(call, nvJitLinkAddData)(handle, type, data, size, name));
}

int engine_nvJitLinkAddFile(const struct call *call, void *handle, int type, const char *path)
{
    struct link *link = link_find(&adapter, handle);
    struct link_request request = {.action = LINK_ADD_FILE, .type = type, .name = path};
    int result;
    if (link && serve_input(link, call, request, &result))
        return result;
    return link_finish(link, CALL_REAL(call, nvJitLinkAddFile)(handle, type, path));
}

int engine_nvJitLinkComplete(const struct call *call, void *handle)
{
    struct link *link = link_find(&adapter, handle);
    toolkit_check_state(link, 0, NULL);
    int result;
    if (link && link_serve(link, call, &(struct link_request){.action = LINK_COMPLETE}, &result))
        return result;
    return link_finish(link, CALL_REAL(call, nvJitLinkComplete)(handle));
}

TOOLKIT_GETTERS(adapter, nvJitLinkGetErrorLog, OUTPUT_ERROR_LOG)
TOOLKIT_GETTERS(adapter, nvJitLinkGetInfoLog, OUTPUT_INFO_LOG)
TOOLKIT_GETTERS(adapter, nvJitLinkGetLinkedCubin, OUTPUT_CUBIN)
TOOLKIT_GETTERS(adapter, nvJitLinkGetLinkedPtx, OUTPUT_PTX)
TOOLKIT_GETTERS(adapter, nvJitLinkGetLinkedLTOIR, OUTPUT_LTO_IR)
