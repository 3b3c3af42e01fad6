/* The handlers of the driver's linker, cuLink*. The driver may write to the caller's log buffers in
 * any call. So a step's key covers the logs before the call, and its entry holds them after it.
 * What a buffer held before the link is left out, since programs pass uninitialised buffers. */
#include "common/base/array.h"
#include "common/image/image.h"
#include "shim/driver/gpu.h"
#include "shim/link/culink_options.h"
#include "shim/link/step.h"

struct culink {
    struct link link;
    const struct gpu *gpu;
    CUcontext context;
    unsigned sm; /* Of the context's device. */
    struct culink_outputs outputs;
    uint32_t time_before; /* The bits of CU_JIT_WALL_TIME before the real call. */
    struct view cubin;    /* What the real cuLinkComplete returned. */

    /* The caller's state, which is set aside during a replay. */
    CUcontext callers_context;
    struct buffer callers_logs; /* Empty unless the caller has changed them. */
};

static const char *const type_names[] = {"cubin", "ptx", "fatbin", "object", "library"};

static CUcontext current_context(const struct culink *self)
{
    CUcontext context = NULL;
    self->gpu->driver.cuCtxGetCurrent(&context);
    return context;
}

static uint32_t read_time(const struct culink *self)
{
    return self->outputs.time_slot ? (uint32_t)(uintptr_t)*self->outputs.time_slot : 0;
}

static bool logs_are_as_served(const struct culink *self, const struct link_step *step)
{
    struct buffer now = {0};
    culink_logs_save(&self->outputs, &now);
    bool is_same = view_equal(buffer_view(&now), entry_part(&step->entry, "logs"));
    buffer_release(&now);
    return is_same;
}

static void before_replay(struct link *link)
{
    struct culink *self = (struct culink *)link;
    self->callers_context = current_context(self);
    if (self->callers_context != self->context)
        self->gpu->driver.cuCtxSetCurrent(self->context);

    /* If the last step was not found, it is the present call, so the one before was served last. */
    const struct link_step *served = &link->steps[link->step_count - 1];
    if (!logs_are_as_served(self, served->was_found ? served : served - 1))
        culink_logs_save(&self->outputs, &self->callers_logs);
    culink_logs_restore(&self->outputs, link->steps[link->real_count].request.arguments);
}

static void after_replay(struct link *link)
{
    struct culink *self = (struct culink *)link;
    culink_logs_restore(&self->outputs, buffer_view(&self->callers_logs));
    buffer_release(&self->callers_logs);
    if (self->callers_context != self->context)
        self->gpu->driver.cuCtxSetCurrent(self->callers_context);
}

/* In a step's arguments, the options follow the two logs and their two sizes. */
static struct view packed_options(const struct link_request *request)
{
    struct cursor cursor = {.rest = request->arguments};
    for (int i = 0; i < 4; i++)
        cursor_sized(&cursor);
    return cursor.rest;
}

static int replay(struct link *link, const struct link_step *step)
{
    const struct link_request *request = &step->request;
    if (request->action == LINK_COMPLETE) {
        void *cubin = NULL;
        size_t size = 0;
        return (int)CALL_REAL(step, cuLinkComplete)(link->handle, &cubin, &size);
    }
    CUjit_option names[CULINK_MAX_OPTIONS];
    void *values[CULINK_MAX_OPTIONS];
    unsigned count = culink_options_unpack(packed_options(request), names, values);
    CUjitInputType type = (CUjitInputType)request->type;
    if (request->action == LINK_ADD_FILE)
        return (int)CALL_REAL(step, cuLinkAddFile_v2)(link->handle, type, request->name, count,
                                                      names, values);
    real_cuLinkAddData_v2 *add = step->real ? CALL_REAL(step, cuLinkAddData_v2)
                                            : ((struct culink *)link)->gpu->driver.cuLinkAddData_v2;
    return (int)add(link->handle, type, (void *)request->data.data, request->data.size,
                    request->name, count, names, values);
}

static void before_capture(struct link *link)
{
    struct culink *self = (struct culink *)link;
    self->time_before = read_time(self);
    culink_logs_mark(&self->outputs);
}

static enum reason capture(struct link *link, struct link_step *step)
{
    const struct culink *self = (struct culink *)link;
    bool is_final = step->request.action == LINK_COMPLETE;
    struct buffer logs = {0};
    culink_logs_save(&self->outputs, &logs);
    uint32_t time = read_time(self);
    struct entry entry = {0};
    entry_add_part(&entry, "logs", buffer_view(&logs));
    if (is_final || time != self->time_before)
        entry_add_part(&entry, "wall_time", view_of(&time, sizeof(time)));
    if (is_final)
        entry_add_part(&entry, "cubin", self->cubin);
    enum reason reason = logs.failed ? REASON_LINK_OUTPUT_UNREADABLE
                                     : link_set_entry(step, &entry, entry_part(&entry, "cubin"));
    buffer_release(&logs);
    return reason;
}

static void add_miss_parts(const struct link *link, struct miss_request *request)
{
    struct arch arch = {.sm = ((const struct culink *)link)->sm};
    miss_add_text(request, MISS_TARGET, image_arch_text(CODE_SASS, arch).text);
    struct buffer words = {0};
    for (size_t i = 0; i < link->step_count; i++)
        culink_options_spell(packed_options(&link->steps[i].request), &words);
    if (!words.failed)
        miss_add_options(request, buffer_view(&words), "-arch=");
    buffer_release(&words);
}

static const struct link_adapter adapter = {.kind = LOG_LINK,
                                            .entry_kind = "link",
                                            .link_bytes = sizeof(struct culink),
                                            .reads_past_size = true,
                                            .replay = replay,
                                            .before_replay = before_replay,
                                            .after_replay = after_replay,
                                            .before_capture = before_capture,
                                            .capture = capture,
                                            .add_miss_parts = add_miss_parts};

static enum reason key_driver(struct culink *self, struct key *key)
{
    const struct gpu *gpu = self->gpu;
    if (!gpu)
        return REASON_NO_DEVICE;
    if (gpu->switches.disable_jit || gpu->switches.alters_compiles)
        return REASON_DRIVER_SWITCH;
    int device = driver_current_device(&gpu->driver);
    if (device < 0 || (size_t)device >= gpu->device_count)
        return REASON_NO_CONTEXT;
    const struct ptx_compiler *compiler = gpu_compiler(gpu);
    if (!compiler || !*gpu->driver.id.text || !gpu->driver.cuCtxSetCurrent ||
        !gpu->driver.cuLinkAddData_v2)
        return REASON_COMPILER_UNAVAILABLE;

    self->context = current_context(self);
    self->sm = gpu->device_sms[device];
    self->link.version = compiler->name;
    self->link.identity = compiler->id.text;
    key_add_string(key, "driver", gpu->driver.id.text);
    key_add_string(key, "compiler", compiler->id.text);
    key_add_number(key, "sm", self->sm);
    key_add_number(key, "force_jit", gpu->switches.force_jit);
    key_add_number(key, "cache_disabled", gpu->switches.cache_disabled);
    return REASON_NONE;
}

CUresult engine_cuLinkCreate_v2(const struct call *call, unsigned count, CUjit_option *names,
                                void **values, CUlinkState *state)
{
    struct culink *self = state ? (struct culink *)link_new(&adapter, call) : NULL;
    if (!self)
        return CALL_REAL(call, cuLinkCreate_v2)(count, names, values, state);
    struct link *link = &self->link;
    uint64_t setup_ns = 0;
    self->gpu = gpu_get(call, &setup_ns);
    link->compiler = "driver";

    struct key key;
    struct buffer packed = {0};
    struct jit_options options = {count, names, values};
    key_init(&key, "driver link 1");
    link_bypass(link, key_driver(self, &key));
    link_bypass(link, culink_options_pack(&options, true, &packed));
    key_add(&key, "options", buffer_view(&packed));
    culink_options_spell(buffer_view(&packed), &link->options);
    buffer_release(&packed);
    self->outputs = culink_outputs_find(&options);

    CUresult result = CALL_REAL(call, cuLinkCreate_v2)(count, names, values, state);
    if (!result && !link->bypass)
        culink_logs_note_leftovers(&self->outputs);
    return (CUresult)link_created(link, &key, *state, (int)result);
}

CUresult engine_cuLinkDestroy(const struct call *call, CUlinkState state)
{
    struct link *link = link_take(&adapter, call, state);
    CUresult result = CALL_REAL(call, cuLinkDestroy)(state);
    link_free(link);
    return result;
}

static void write_outputs(struct culink *self, const struct link_step *step)
{
    culink_logs_restore(&self->outputs, entry_part(&step->entry, "logs"));
    struct view time = entry_part(&step->entry, "wall_time");
    if (self->outputs.time_slot && time.size == sizeof(uint32_t))
        memcpy((void *)self->outputs.time_slot, time.data, time.size);
}

/* Whether the caller has switched context or edited a log, so that a replay would differ. */
static bool replay_would_differ(const struct culink *self)
{
    const struct link_step *served = link_deferred_step(&self->link);
    return current_context(self) != self->context || (served && !logs_are_as_served(self, served));
}

static bool serve(struct link *link, const struct call *call, struct link_request request,
                  struct jit_options options, int *result)
{
    struct culink *self = (struct culink *)link;
    if (request.action != LINK_COMPLETE) {
        if ((size_t)request.type < ARRAY_COUNT(type_names))
            request.type_name = type_names[request.type];
        else
            link_bypass(link, REASON_LINK_OPEN_INPUT);
    }
    if (!link->bypass && replay_would_differ(self))
        link_bypass(link, REASON_LINK_IRREGULAR_CALL);

    struct buffer arguments = {0};
    if (!link->bypass) {
        culink_logs_save(&self->outputs, &arguments);
        link_bypass(link, culink_options_pack(&options, false, &arguments));
    }
    request.arguments = buffer_view(&arguments);
    bool is_answered = link_serve(link, call, &request, result);
    buffer_release(&arguments);
    if (is_answered && !*result)
        write_outputs(self, link_deferred_step(link));
    return is_answered;
}

/* Call after the real call, which is made when `serve` returns false. `link` may be NULL. */
static CUresult finish(struct link *link, int result)
{
    if (link && !link->bypass)
        culink_logs_unmark(&((struct culink *)link)->outputs);
    return (CUresult)link_finish(link, result);
}

CUresult engine_cuLinkAddData_v2(const struct call *call, CUlinkState state, CUjitInputType type,
                                 void *data, size_t size, const char *name, unsigned count,
                                 CUjit_option *names, void **values)
{
    struct link *link = link_find(&adapter, state);
    struct link_request request = {
        .action = LINK_ADD_DATA, .type = (int)type, .data = view_of(data, size), .name = name};
    int result;
    if (link && serve(link, call, request, (struct jit_options){count, names, values}, &result))
        return (CUresult)result;
    result =
        (int)CALL_REAL(call, cuLinkAddData_v2)(state, type, data, size, name, count, names, values);
    return finish(link, result);
}

CUresult engine_cuLinkAddFile_v2(const struct call *call, CUlinkState state, CUjitInputType type,
                                 const char *path, unsigned count, CUjit_option *names,
                                 void **values)
{
    struct link *link = link_find(&adapter, state);
    struct link_request request = {.action = LINK_ADD_FILE, .type = (int)type, .name = path};
    int result;
    if (link && serve(link, call, request, (struct jit_options){count, names, values}, &result))
        return (CUresult)result;
    result = (int)CALL_REAL(call, cuLinkAddFile_v2)(state, type, path, count, names, values);
    return finish(link, result);
}

static void leave_to_driver(CUlinkState state)
{
    struct link *link = link_find(&adapter, state);
    if (link)
        link_bypass(link, REASON_LINK_IRREGULAR_CALL);
}

CUresult engine_cuLinkAddData(const struct call *call, CUlinkState state, CUjitInputType type,
                              void *data, size_t size, const char *name, unsigned count,
                              CUjit_option *names, void **values)
{
    leave_to_driver(state);
    return engine_cuLinkAddData_v2(call, state, type, data, size, name, count, names, values);
}

CUresult engine_cuLinkAddFile(const struct call *call, CUlinkState state, CUjitInputType type,
                              const char *path, unsigned count, CUjit_option *names, void **values)
{
    leave_to_driver(state);
    return engine_cuLinkAddFile_v2(call, state, type, path, count, names, values);
}

CUresult engine_cuLinkComplete(const struct call *call, CUlinkState state, void **cubin,
                               size_t *size)
{
    struct culink *self = (struct culink *)link_find(&adapter, state);
    if (!self)
        return CALL_REAL(call, cuLinkComplete)(state, cubin, size);
    struct link *link = &self->link;
    if (!cubin)
        link_bypass(link, REASON_LINK_IRREGULAR_CALL);

    int result;
    struct link_request request = {.action = LINK_COMPLETE};
    if (!serve(link, call, request, (struct jit_options){0}, &result)) {
        size_t own_size = 0;
        size_t *wanted_size = size || link->bypass ? size : &own_size;
        result = (int)CALL_REAL(call, cuLinkComplete)(state, cubin, wanted_size);
        if (!result && cubin && wanted_size)
            self->cubin = view_of(*cubin, *wanted_size);
        return finish(link, result);
    }
    if (!result && cubin) {
        struct view served = entry_part(&link_deferred_step(link)->entry, "cubin");
        *cubin = (void *)served.data;
        if (size)
            *size = served.size;
    }
    return (CUresult)result;
}
