/* Reads the lines of a file at any offset, through a small window. */
#pragma once

#include "common/base/buffer.h"

enum {
    LINE_LIMIT_BYTES = 8 << 20
};

/* Start with {.fd = fd}. The reader then owns the descriptor. */
struct line_reader {
    int fd;
    uint64_t window_offset;
    struct buffer window;
};

enum line_status {
    LINE_WHOLE,
    LINE_UNENDED,  /* The file ends without a newline. */
    LINE_TOO_LONG, /* The line was skipped. */
    LINE_NONE,     /* The end of the file. */
    LINE_ERROR     /* See errno. */
};

/* Reads the line at *offset and moves *offset past it. The line is trimmed, and valid until the
 * next call. */
enum line_status line_reader_next(struct line_reader *reader, uint64_t *offset, struct view *line);

void line_reader_close(struct line_reader *reader);
