#include "tools/cli/screen.h"

#include "common/base/text.h"

enum {
    LABEL_COLUMNS = 10,
    /* The first UTF-8 byte of U+3000 and above, where the characters that take two columns are. */
    FIRST_WIDE_LEAD = 0xE3
};

static const char ellipsis[] = "...";

/* The longest start of printable `text` that fits `columns`. Sets *used to its width. */
static struct view fit(struct view text, size_t columns, size_t *used)
{
    size_t size = 0;
    for (*used = 0; size < text.size; size++) {
        uint8_t byte = text.data[size];
        size_t width = (byte & 0xC0) == 0x80 ? 0 : byte >= FIRST_WIDE_LEAD ? 2 : 1;
        if (*used + width > columns)
            break;
        *used += width;
    }
    return view_of(text.data, size);
}

/* Adds `text`, cut with an ellipsis if it is wider than `columns`. Gives the width added. */
static size_t add_cut(struct screen *screen, struct view text, size_t columns)
{
    size_t used;
    if (fit(text, columns, &used).size == text.size) {
        buffer_add(&screen->text, text);
        return used;
    }
    buffer_add(&screen->text, fit(text, columns - strlen(ellipsis), &used));
    buffer_add_string(&screen->text, ellipsis);
    return used + strlen(ellipsis);
}

static struct buffer take_draft(struct screen *screen)
{
    struct buffer printable = {0};
    text_add_printable(&printable, buffer_view(&screen->draft));
    buffer_truncate(&screen->draft, 0);
    return printable;
}

static void end_line(struct screen *screen)
{
    buffer_add_string(&screen->text, "\n");
    screen->line_count++;
}

static void add_label(struct screen *screen, enum colour colour, const char *label)
{
    bool coloured = screen->coloured && *label;
    buffer_printf(&screen->text, "%s%-*s%s", colour_code(coloured, colour), LABEL_COLUMNS, label,
                  colour_code(coloured, COLOUR_PLAIN));
}

void screen_cell(struct screen *screen, size_t columns)
{
    struct buffer text = take_draft(screen);
    size_t used = add_cut(screen, buffer_view(&text), columns);
    buffer_printf(&screen->text, "%*s", (int)(columns - used), "");
    buffer_release(&text);
}

void screen_line(struct screen *screen)
{
    struct buffer text = take_draft(screen);
    add_cut(screen, buffer_view(&text), SCREEN_COLUMNS);
    end_line(screen);
    buffer_release(&text);
}

void screen_verbatim(struct screen *screen, const char *label)
{
    struct buffer text = take_draft(screen);
    add_label(screen, COLOUR_HEADING, label);
    buffer_printf(&screen->text, "%s%s", *label ? "" : "  ", buffer_string(&text));
    end_line(screen);
    buffer_release(&text);
}

/* Takes a line off *rest. It ends at a space, unless that would leave it less than half full. */
static struct view take_line(struct view *rest, size_t columns)
{
    size_t used;
    struct view line = fit(*rest, columns, &used);
    size_t taken = line.size;
    const uint8_t *space = taken < rest->size ? memrchr(line.data, ' ', taken + 1) : NULL;
    if (space && (size_t)(space - line.data) > taken / 2) {
        line.size = (size_t)(space - line.data);
        taken = line.size + 1;
    }
    view_slice(*rest, taken, rest->size - taken, rest);
    return line;
}

void screen_coloured_paragraph(struct screen *screen, enum colour colour, const char *label,
                               size_t max_lines)
{
    const size_t columns = SCREEN_COLUMNS - LABEL_COLUMNS;
    struct buffer text = take_draft(screen);
    struct view rest = buffer_view(&text);
    if (screen->is_cramped)
        max_lines = 1;
    for (size_t line = 1; line <= max_lines && rest.size; line++) {
        add_label(screen, colour, line == 1 ? label : "");
        add_cut(screen, line < max_lines ? take_line(&rest, columns) : rest, columns);
        end_line(screen);
    }
    buffer_release(&text);
}

void screen_paragraph(struct screen *screen, const char *label, size_t max_lines)
{
    screen_coloured_paragraph(screen, COLOUR_HEADING, label, max_lines);
}

void screen_print(struct screen *screen, FILE *out)
{
    fputs(buffer_string(&screen->text), out);
    buffer_release(&screen->text);
    buffer_release(&screen->draft);
}
