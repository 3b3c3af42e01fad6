#include "common/base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    FIRST_CAPACITY = 256
};

void buffer_release(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

bool buffer_reserve(struct buffer *buffer, size_t size)
{
    if (size > SIZE_MAX / 4 - buffer->size)
        buffer->failed = true;
    if (buffer->failed)
        return false;
    size_t needed = buffer->size + size + 1;
    if (buffer->data && needed <= buffer->capacity)
        return true;

    size_t capacity = buffer->capacity ? buffer->capacity * 2 : FIRST_CAPACITY;
    if (capacity < needed)
        capacity = needed;
    uint8_t *data = realloc(buffer->data, capacity);
    if (!data) {
        buffer->failed = true;
        return false;
    }
    data[buffer->size] = 0;
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void buffer_truncate(struct buffer *buffer, size_t size)
{
    if (size >= buffer->size)
        return;
    buffer->size = size;
    buffer->data[size] = 0;
}

void buffer_add_u32(struct buffer *buffer, uint32_t value)
{
    buffer_add(buffer, view_of(&value, sizeof(value)));
}

void buffer_add_u64(struct buffer *buffer, uint64_t value)
{
    buffer_add(buffer, view_of(&value, sizeof(value)));
}

void buffer_add_sized(struct buffer *buffer, struct view bytes)
{
    buffer_add_u64(buffer, bytes.size);
    buffer_add(buffer, bytes);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    uint8_t *added = length < 0 ? NULL : buffer_extend(buffer, (size_t)length);
    if (!added) {
        buffer->failed = true;
        return;
    }
    va_start(arguments, format);
    (void)vsnprintf((char *)added, (size_t)length + 1, format, arguments);
    va_end(arguments);
}
