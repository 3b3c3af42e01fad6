#include "tools/logs/line_reader.h"

#include "common/base/file.h"
#include "common/base/text.h"

#include <unistd.h>

enum {
    WINDOW_BYTES = 32 << 10
};

static bool fill(struct line_reader *reader, uint64_t offset, size_t size)
{
    buffer_truncate(&reader->window, 0);
    reader->window_offset = offset;
    uint8_t *data = buffer_extend(&reader->window, size);
    ssize_t count = pread(reader->fd, data, size, (off_t)offset);
    buffer_truncate(&reader->window, count < 0 ? 0 : (size_t)count);
    return count >= 0;
}

/* False unless the window holds everything from *offset to a newline. */
static bool take_from_window(const struct line_reader *reader, uint64_t *offset, struct view *line)
{
    if (*offset < reader->window_offset || *offset - reader->window_offset >= reader->window.size)
        return false;
    size_t skipped = (size_t)(*offset - reader->window_offset);
    const uint8_t *start = reader->window.data + skipped;
    const uint8_t *end = memchr(start, '\n', reader->window.size - skipped);
    if (!end)
        return false;
    *line = text_trim(view_of(start, (size_t)(end - start)));
    *offset += (size_t)(end - start) + 1;
    return true;
}

static enum line_status skip_long_line(struct line_reader *reader, uint64_t *offset)
{
    struct view tail;
    do {
        *offset += reader->window.size;
        if (!fill(reader, *offset, WINDOW_BYTES))
            return LINE_ERROR;
    } while (reader->window.size && !take_from_window(reader, offset, &tail));
    return LINE_TOO_LONG;
}

enum line_status line_reader_next(struct line_reader *reader, uint64_t *offset, struct view *line)
{
    *line = view_of(NULL, 0);
    if (take_from_window(reader, offset, line))
        return LINE_WHOLE;
    for (size_t size = WINDOW_BYTES; size <= LINE_LIMIT_BYTES; size *= 2) {
        if (!fill(reader, *offset, size))
            return LINE_ERROR;
        if (take_from_window(reader, offset, line))
            return LINE_WHOLE;
        if (reader->window.size < size) {
            *line = text_trim(buffer_view(&reader->window));
            *offset += reader->window.size;
            return reader->window.size ? LINE_UNENDED : LINE_NONE;
        }
    }
    return skip_long_line(reader, offset);
}

void line_reader_close(struct line_reader *reader)
{
    buffer_release(&reader->window);
    file_close(reader->fd);
}
