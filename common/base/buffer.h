/* Owned, growing bytes. A zeroed buffer is empty and ready for use.
 *
 * When memory runs out, `failed` is set and later additions do nothing, so a caller checks once,
 * after its last addition. A NUL always follows the content. */
#pragma once

#include "common/base/view.h"

struct buffer {
    uint8_t *data;
    size_t size;
    size_t capacity;
    bool failed;
};

void buffer_release(struct buffer *buffer);

/* Makes room for `size` more bytes without changing the content. */
bool buffer_reserve(struct buffer *buffer, size_t size);

/* Grows by `size` bytes, which the caller fills, and gives their address; NULL on failure. */
static inline uint8_t *buffer_extend(struct buffer *buffer, size_t size)
{
    bool has_room = !buffer->failed && size < buffer->capacity - buffer->size;
    if (!has_room && !buffer_reserve(buffer, size))
        return NULL;
    uint8_t *added = buffer->data + buffer->size;
    buffer->size += size;
    added[size] = 0;
    return added;
}

/* Shrinks to `size` bytes, if there are more. */
void buffer_truncate(struct buffer *buffer, size_t size);

/* These two are inline because JSON is written a few bytes at a time. */
static inline void buffer_add(struct buffer *buffer, struct view bytes)
{
    uint8_t *added = buffer_extend(buffer, bytes.size);
    if (added && bytes.size)
        // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): only an empty view lacks data
        memcpy(added, bytes.data, bytes.size);
}

static inline void buffer_add_string(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, view_of_string(text));
}

void buffer_add_u32(struct buffer *buffer, uint32_t value);
void buffer_add_u64(struct buffer *buffer, uint64_t value);

/* Adds the size as 64 bits, then the bytes. */
void buffer_add_sized(struct buffer *buffer, struct view bytes);

void buffer_printf(struct buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

static inline struct view buffer_view(const struct buffer *buffer)
{
    return view_of(buffer->data, buffer->size);
}

/* The content as a C string, never NULL. */
static inline const char *buffer_string(const struct buffer *buffer)
{
    return buffer->data ? (const char *)buffer->data : "";
}
