#include "tools/logs/json.h"

#include "common/base/text.h"
#include "tools/cli/json_output.h"

#include <stdlib.h>

enum {
    ALIGNMENT = 8,
    /* The densest input, "1,1,1", takes a node and a little text for every two bytes. */
    ARENA_BYTES_PER_BYTE = sizeof(cJSON),
};

/* Taking the nodes from an arena saves a quarter of the time to parse. These are static because
 * cJSON's allocator takes no context. */
static uint8_t *arena_next;
static size_t arena_left;

static void *arena_take(size_t size)
{
    size = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (size > arena_left)
        return NULL;
    arena_left -= size;
    arena_next += size;
    return arena_next - size;
}

static void arena_keep(void *block)
{
    (void)block;
}

/* The log's writer escapes control characters and replaces malformed UTF-8, so either one means
 * damage. cJSON would accept both. */
static bool is_text(struct view line)
{
    uint8_t unusual = 0; /* Without a branch, so that the compiler can vectorise the usual case. */
    for (size_t at = 0; at < line.size; at++)
        unusual |= (int8_t)line.data[at] < ' ';
    for (size_t at = 0; unusual && at < line.size; at++) {
        uint8_t byte = line.data[at];
        if ((byte >= ' ' && byte < 0x80) || byte == '\t')
            continue;
        size_t length = text_utf8_length(view_of(line.data + at, line.size - at));
        if (length < 2)
            return false;
        at += length - 1;
    }
    return true;
}

const cJSON *json_parse(struct view line, struct buffer *arena)
{
    if (line.size < 2 || line.data[0] != '{' || !is_text(line))
        return NULL;
    buffer_reserve(arena, line.size * ARENA_BYTES_PER_BYTE);
    arena_next = arena->data;
    arena_left = arena->capacity;

    const char *text = (const char *)line.data;
    const char *end = NULL;
    cJSON_InitHooks(&(cJSON_Hooks){arena_take, arena_keep});
    const cJSON *object = cJSON_ParseWithLengthOpts(text, line.size, &end, false);
    cJSON_InitHooks(&(cJSON_Hooks){malloc, free}); /* Our malloc, which exits if it fails. */
    return end == text + line.size ? object : NULL;
}

const cJSON *json_item(const cJSON *object, const char *name)
{
    for (const cJSON *item = object ? object->child : NULL; item; item = item->next)
        if (item->string && item->string[0] == name[0] && strcmp(item->string, name) == 0)
            return item;
    return NULL;
}

const char *json_string(const cJSON *object, const char *name)
{
    const cJSON *item = json_item(object, name);
    return item ? item->valuestring : NULL;
}

uint64_t json_u64(const cJSON *object, const char *name)
{
    return json_as_u64(json_item(object, name));
}

bool json_is_true(const cJSON *object, const char *name)
{
    return cJSON_IsTrue(json_item(object, name));
}

const cJSON *json_first(const cJSON *object, const char *name)
{
    const cJSON *container = json_item(object, name);
    return container ? container->child : NULL;
}

uint64_t json_as_u64(const cJSON *item)
{
    bool fits =
        item && item->type == cJSON_Number && item->valuedouble >= 0 && item->valuedouble < 0x1p64;
    return fits ? (uint64_t)item->valuedouble : 0;
}

unsigned json_choice(const cJSON *object, const char *name, const char *const *names,
                     unsigned count, unsigned otherwise)
{
    const char *value = json_string(object, name);
    for (unsigned i = 0; value && i < count; i++)
        if (names[i] && strcmp(names[i], value) == 0)
            return i;
    return otherwise;
}

/* cJSON_Print would do all of this, but takes three times as long as the parse. */
void json_copy(struct record *out, const char *name, const cJSON *item)
{
    if (item->type == cJSON_String) {
        record_string(out, name, item->valuestring);
    } else if (item->type == cJSON_Number && (double)json_as_u64(item) == item->valuedouble) {
        record_number(out, name, json_as_u64(item));
    } else if (item->type == cJSON_Object || item->type == cJSON_Array) {
        bool is_object = item->type == cJSON_Object;
        (is_object ? record_begin_object : record_begin_array)(out, name);
        for (const cJSON *child = item->child; child; child = child->next)
            json_copy(out, child->string, child);
        (is_object ? record_end_object : record_end_array)(out);
    } else {
        char text[64] = "null";
        cJSON_PrintPreallocated((cJSON *)item, text, sizeof(text), false);
        json_output_raw(out, name, text);
    }
}
