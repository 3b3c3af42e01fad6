#include "tools/report/json_line.h"

#include "common/base/text.h"
#include "tools/report/json_plain.h"

#include <ctype.h>

enum {
    ALIGNMENT = 8,
    /* The densest input, "1,1,1", takes a node and a little text for every two bytes. */
    ARENA_BYTES_PER_BYTE = sizeof(cJSON),
};

/* cJSON's hooks take no context. */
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

/* Skips, eight bytes at a time, what is neither a quote, a backslash, a control character nor
 * outside ASCII. It may stop up to seven bytes before `end`. */
static inline const uint8_t *skip_plain(const uint8_t *at, const uint8_t *end)
{
    const uint64_t ones = 0x0101010101010101;
    for (uint64_t word; end - at >= (ptrdiff_t)sizeof(word); at += sizeof(word)) {
        memcpy(&word, at, sizeof(word));
        uint64_t borrows =
            ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones) | (word - ones * ' ');
        uint64_t stops = (borrows | word) & ones * 0x80;
        if (stops)
            return at + __builtin_ctzll(stops) / 8;
    }
    return at;
}

/* The length of the well-formed character or escape at `at`, within a string; or 0. */
static size_t character_length(const uint8_t *at, const uint8_t *end)
{
    size_t left = (size_t)(end - at);
    if (*at != '\\')
        return *at < ' ' ? 0 : text_utf8_length(view_of(at, left));
    size_t length = left > 1 && at[1] == 'u' ? 6 : 2;
    if (length > left)
        return 0;
    for (size_t i = 2; i < length; i++)
        if (!isxdigit(at[i]))
            return 0;
    return length;
}

/* The quote that closes the one at `open`; NULL if there is none or the string is malformed. */
static inline const uint8_t *closing_quote(const uint8_t *open, const uint8_t *end)
{
    for (const uint8_t *at = open + 1; (at = skip_plain(at, end)) < end;) {
        if (*at == '"')
            return at;
        size_t length = character_length(at, end);
        if (!length)
            break;
        at += length;
    }
    return NULL;
}

/* cJSON lets through control characters, malformed UTF-8 and \u escapes, and numbers such as 01
 * and 1., none of which may be copied into a report. `line` runs from '{' to '}'. */
static bool is_strict(struct view line)
{
    const uint8_t *end = line.data + line.size;
    for (const uint8_t *at = line.data + 1; at < end - 1; at++) {
        if (*at == '"') {
            at = closing_quote(at, end);
            if (!at)
                return false;
        } else if (text_is_digit(*at)) {
            if (*at == '0' && text_is_digit(at[1]) &&
                strchr(":,[ \t", at[-1] == '-' ? at[-2] : at[-1]))
                return false;
            while (text_is_digit(at[1]))
                at++;
        } else if (*at == '.') {
            if (!text_is_digit(at[-1]) || !text_is_digit(at[1]))
                return false;
        } else if (*at < ' ' && *at != '\t') {
            return false;
        }
    }
    return true;
}

const cJSON *json_line_parse(struct view line, struct buffer *arena)
{
    if (line.size < 2 || line.data[0] != '{' ||
        !buffer_reserve(arena, line.size * ARENA_BYTES_PER_BYTE))
        return NULL;
    const cJSON *plain = json_plain_parse(line, arena->data, arena->capacity);
    if (plain)
        return plain;
    arena_next = arena->data;
    arena_left = arena->capacity;

    const char *text = (const char *)line.data;
    const char *end = NULL;
    cJSON_InitHooks(&(cJSON_Hooks){arena_take, arena_keep});
    const cJSON *object = cJSON_ParseWithLengthOpts(text, line.size, &end, false);
    cJSON_InitHooks(NULL);
    return object && end == text + line.size && is_strict(line) ? object : NULL;
}

const cJSON *json_item_in(const cJSON *object, const char *name)
{
    for (const cJSON *item = object ? object->child : NULL; item; item = item->next)
        if (item->string && item->string[0] == name[0] && strcmp(item->string, name) == 0)
            return item;
    return NULL;
}

const cJSON *json_first_in(const cJSON *object, const char *name)
{
    const cJSON *container = json_item_in(object, name);
    return container ? container->child : NULL;
}

const char *json_string_in(const cJSON *object, const char *name)
{
    const cJSON *item = json_item_in(object, name);
    return item ? item->valuestring : NULL;
}

uint64_t json_u64(const cJSON *item)
{
    bool fits =
        item && item->type == cJSON_Number && item->valuedouble >= 0 && item->valuedouble < 0x1p64;
    return fits ? (uint64_t)item->valuedouble : 0;
}

bool json_next_member(struct view *rest, struct json_member *member)
{
    if (!rest->size)
        return false;
    const uint8_t *end = rest->data + rest->size;
    const uint8_t *start = rest->data;
    while (start < end && *start != '"')
        start++;
    const uint8_t *name_end = start < end ? closing_quote(start, end) : NULL;

    size_t depth = 0;
    for (const uint8_t *at = name_end; at && ++at < end;) {
        if (*at == '"') {
            at = closing_quote(at, end);
        } else if (text_is_digit(*at) || *at == ':') {
            continue;
        } else if (depth == 0 && (*at == ',' || *at == '}')) {
            member->name = view_of(start + 1, (size_t)(name_end - start - 1));
            member->text = view_of(start, (size_t)(at - start));
            *rest = view_of(at, (size_t)(end - at));
            return true;
        } else if (*at == '{' || *at == '[') {
            depth++;
        } else if (*at == '}' || *at == ']') {
            depth--;
        }
    }
    return false;
}
