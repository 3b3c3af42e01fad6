/* Borrowed bytes, and bounds-checked reading of them. All integers are little-endian. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct view {
    const uint8_t *data;
    size_t size;
};

static inline struct view view_of(const void *data, size_t size)
{
    return (struct view){data, size};
}

/* The text without its NUL. NULL gives an empty view. */
static inline struct view view_of_string(const char *text)
{
    return view_of(text, text ? strlen(text) : 0);
}

static inline bool view_equal(struct view a, struct view b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool view_starts_with(struct view view, struct view prefix)
{
    return view.size >= prefix.size && view_equal(view_of(view.data, prefix.size), prefix);
}

static inline bool view_contains(struct view view, struct view part)
{
    return part.size == 0 ||
           (view.size >= part.size && memmem(view.data, view.size, part.data, part.size));
}

/* False, with *part untouched, when the range does not lie within `whole`. */
static inline bool view_slice(struct view whole, uint64_t offset, uint64_t size, struct view *part)
{
    if (offset > whole.size || size > whole.size - offset)
        return false;
    *part = view_of(offset ? whole.data + offset : whole.data, (size_t)size);
    return true;
}

/* The integer of `width` bytes (at most 8) at `offset`, or 0 when it lies outside the view. */
static inline uint64_t view_integer(struct view view, uint64_t offset, size_t width)
{
    uint64_t value = 0;
    struct view field;
    if (view_slice(view, offset, width, &field))
        memcpy(&value, field.data, width);
    return value;
}

/* Reads fields in sequence. A read past the end gives zero or an empty view and sets `failed`,
 * so a caller checks once, after its last read. */
struct cursor {
    struct view rest;
    bool failed;
};

static inline struct view cursor_take(struct cursor *cursor, uint64_t size)
{
    struct view taken = {0};
    if (cursor->failed || !view_slice(cursor->rest, 0, size, &taken))
        cursor->failed = true;
    else
        view_slice(cursor->rest, size, cursor->rest.size - size, &cursor->rest);
    return taken;
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
    return (uint32_t)view_integer(cursor_take(cursor, 4), 0, 4);
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
    return view_integer(cursor_take(cursor, 8), 0, 8);
}

/* The counterpart of buffer_add_sized. */
static inline struct view cursor_sized(struct cursor *cursor)
{
    return cursor_take(cursor, cursor_u64(cursor));
}
