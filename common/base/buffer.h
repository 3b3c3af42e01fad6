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
uint8_t *buffer_extend(struct buffer *buffer, size_t size);

/* Shrinks to `size` bytes, if there are more. */
void buffer_truncate(struct buffer *buffer, size_t size);

void buffer_add(struct buffer *buffer, struct view bytes);
void buffer_add_string(struct buffer *buffer, const char *text);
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
