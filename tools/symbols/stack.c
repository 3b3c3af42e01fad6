#include "tools/symbols/stack.h"

#include "tools/base/names.h"
#include "tools/symbols/symbols.h"

#include <inttypes.h>

enum {
    CALLERS_SHOWN = 4
};

static struct symbols_frame frame_of(const cJSON *item)
{
    return (struct symbols_frame){.object = json_string(item, LOG_FIELD(object)),
                                  .build_id = json_string(item, LOG_FIELD(build_id)),
                                  .address = json_u64(item, LOG_FIELD(address))};
}

static void add_frame(struct record *record, struct symbols_frame frame, enum symbols_status status,
                      const struct symbols_place *place)
{
    record_begin_object(record, NULL);
    record_string(record, "object", frame.object);
    record_string(record, "build_id", frame.build_id);
    record_number(record, "address", frame.address);
    record_string(record, "function", place->function);
    record_string(record, "file", place->file);
    if (place->line)
        record_number(record, "line", place->line);
    if (place->inlined)
        record_bool(record, "inlined", true);
    if (status != SYMBOLS_RESOLVED)
        record_string(record, "unresolved", symbols_status_name(status));
    record_end_object(record);
}

void stack_add_json(struct record *record, const cJSON *stack)
{
    record_begin_array(record, "stack");
    for (const cJSON *item = stack->child; item; item = item->next) {
        struct symbols_frame frame = frame_of(item);
        struct symbols_answer answer = symbols_resolve(frame);
        for (size_t i = 0; i < answer.count; i++)
            add_frame(record, frame, answer.status, &answer.places[i]);
        if (!answer.count)
            add_frame(record, frame, answer.status, &(struct symbols_place){0});
    }
    record_end_array(record);
}

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (view_starts_with(view_of_string(text), view_of_string(*prefixes)))
            return true;
    return false;
}

static bool is_runtime_frame(struct symbols_frame frame, const struct symbols_place *place)
{
    static const char *const objects[] = {"libcudart.so", "libcuda.so", "libc.so", NULL};
    static const char *const functions[] = {"libcudart_static_", "__cudart", "__cuda",
                                            "__device_stub",     "_start",   NULL};
    return (frame.object && starts_with_any(basename(frame.object), objects)) ||
           starts_with_any(place->function, functions);
}

static void add_caller(struct buffer *out, struct symbols_frame frame,
                       const struct symbols_place *place)
{
    if (place->function)
        buffer_printf(out, "%.100s (", place->function);
    if (place->file)
        buffer_printf(out, "%s:%u", basename(place->file), place->line);
    else
        buffer_printf(out, "%s+0x%" PRIx64, frame.object ? basename(frame.object) : "?",
                      frame.address);
    if (place->function)
        buffer_add_string(out, ")");
}

const char *stack_callers(const cJSON *stack)
{
    struct buffer out = {0};
    size_t shown = 0;
    for (const cJSON *item = stack ? stack->child : NULL; item && shown < CALLERS_SHOWN;
         item = item->next) {
        struct symbols_frame frame = frame_of(item);
        struct symbols_answer answer = symbols_resolve(frame);
        const struct symbols_place nowhere = {0};
        for (size_t i = 0; (i == 0 || i < answer.count) && shown < CALLERS_SHOWN; i++) {
            const struct symbols_place *place = answer.count ? &answer.places[i] : &nowhere;
            if (is_runtime_frame(frame, place))
                continue;
            buffer_add_string(&out, shown++ ? " < " : "");
            add_caller(&out, frame, place);
        }
    }
    return name_from_buffer(&out);
}
