#include "tools/report/stack.h"

#include "common/base/array.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    CALLERS_SHOWN = 4,
    STACKS_NAMED = 20000 /* Bounds the memory. */
};

static struct symbols_frame frame_of(const cJSON *item)
{
    return (struct symbols_frame){.object = json_string_in(item, "object"),
                                  .build_id = json_string_in(item, "build_id"),
                                  .address = json_u64(json_item_in(item, "address"))};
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

static void add_frames(struct record *record, struct symbols *symbols, const cJSON *stack)
{
    record_begin_array(record, "stack");
    for (const cJSON *item = stack->child; item; item = item->next) {
        struct symbols_frame frame = frame_of(item);
        struct symbols_answer answer = symbols_resolve(symbols, frame);
        for (size_t i = 0; i < answer.count; i++)
            add_frame(record, frame, answer.status, &answer.places[i]);
        if (!answer.count)
            add_frame(record, frame, answer.status, &(struct symbols_place){0});
    }
    record_end_array(record);
}

static void name_member(struct record *named, struct symbols *symbols, struct view member,
                        struct buffer *arena)
{
    struct buffer object = {0};
    buffer_printf(&object, "{%.*s}", (int)member.size, (const char *)member.data);
    const cJSON *stack = json_item_in(json_line_parse(buffer_view(&object), arena), "stack");
    if (cJSON_IsArray(stack))
        add_frames(named, symbols, stack);
    buffer_release(&object);
}

struct view stack_name_member(struct named_stacks *stacks, struct symbols *symbols,
                              struct view member)
{
    uint32_t number = stacks->count < STACKS_NAMED ? intern_add(&stacks->logged, member)
                                                   : intern_find(&stacks->logged, member);
    if (number == stacks->count + 1 && ARRAY_PUSH(stacks->named, stacks->count))
        name_member(&stacks->named[number - 1], symbols, member, &stacks->arena);
    if (!number || number > stacks->count)
        return member;
    const struct buffer *text = &stacks->named[number - 1].text;
    return text->size && !text->failed ? buffer_view(text) : member;
}

void stack_release(struct named_stacks *stacks)
{
    for (size_t i = 0; i < stacks->count; i++)
        record_release(&stacks->named[i]);
    free(stacks->named);
    intern_release(&stacks->logged);
    buffer_release(&stacks->arena);
}

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (view_starts_with(view_of_string(text), view_of_string(*prefixes)))
            return true;
    return false;
}

static bool is_plumbing(struct symbols_frame frame, const struct symbols_place *place)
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

void stack_add_callers(struct buffer *out, struct symbols *symbols, const cJSON *stack)
{
    size_t shown = 0;
    for (const cJSON *item = stack ? stack->child : NULL; item && shown < CALLERS_SHOWN;
         item = item->next) {
        struct symbols_frame frame = frame_of(item);
        struct symbols_answer answer = symbols_resolve(symbols, frame);
        const struct symbols_place nowhere = {0};
        for (size_t i = 0; (i == 0 || i < answer.count) && shown < CALLERS_SHOWN; i++) {
            const struct symbols_place *place = answer.count ? &answer.places[i] : &nowhere;
            if (is_plumbing(frame, place))
                continue;
            buffer_add_string(out, shown++ ? " < " : "");
            add_caller(out, frame, place);
        }
    }
}
