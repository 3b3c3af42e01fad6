/* Lays text out in 80 columns. All text is made printable first. A zeroed screen is empty. */
#pragma once

#include "common/base/buffer.h"
#include "tools/cli/terminal.h"

enum {
    SCREEN_COLUMNS = 80,
    SCREEN_LINES = 24
};

struct screen {
    struct buffer text;
    size_t line_count;
    bool coloured;
    bool is_cramped;     /* Each paragraph is cut to one line. */
    struct buffer draft; /* The caller writes here; each call below empties it. */
};

/* Prints the screen and releases it. */
void screen_print(struct screen *screen, FILE *out);

/* Adds the draft to the current line, padded or cut to exactly `columns`. */
void screen_cell(struct screen *screen, size_t columns);

/* Adds the draft, cut to a line, and ends the line. */
void screen_line(struct screen *screen);

/* Adds the draft as one line of any length, so that it can be pasted. With no label it is indented.
 */
void screen_verbatim(struct screen *screen, const char *label);

/* Adds the draft beside `label`, wrapped at spaces and cut to `max_lines`. An empty draft adds
 * nothing. */
void screen_paragraph(struct screen *screen, const char *label, size_t max_lines);
void screen_coloured_paragraph(struct screen *screen, enum colour colour, const char *label,
                               size_t max_lines);
