#include "tools/cli/progress.h"

#include "common/base/clock.h"
#include "common/base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define FIRST_DRAW_NS UINT64_C(300000000)
#define REDRAW_NS UINT64_C(100000000)
#define NEW_LINE_NS UINT64_C(5000000000)
#define WIPE_LINE "\r\033[K"

void progress_init(struct progress *progress, enum progress_mode mode)
{
    const char *terminal = getenv("TERM");
    bool redraws = isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
    *progress = (struct progress){.redraws = redraws};
    if (mode == PROGRESS_NEVER)
        progress->due_ns = UINT64_MAX;
    else if (mode == PROGRESS_WHEN_SLOW)
        progress->due_ns = clock_monotonic_ns() + (redraws ? FIRST_DRAW_NS : NEW_LINE_NS);
}

static size_t terminal_columns(void)
{
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

/* A line that wraps cannot be wiped, so it is cut to the terminal's width. Counting bytes is safe,
 * since no character takes more columns than it has bytes. */
static void redraw(const char *message, const struct buffer *subject)
{
    size_t room = terminal_columns() - 1;
    size_t used = strlen(message) + strlen(": ...");
    if (used > room) {
        fprintf(stderr, WIPE_LINE "%.*s", (int)room, message);
        return;
    }
    size_t cut = subject->size > room - used ? subject->size - (room - used) : 0;
    while (cut < subject->size && (subject->data[cut] & 0xC0) == 0x80)
        cut++;
    fprintf(stderr, WIPE_LINE "%s: %s%s", message, cut ? "..." : "", buffer_string(subject) + cut);
}

void progress_show(struct progress *progress, const char *subject, const char *format, ...)
{
    uint64_t now_ns = clock_monotonic_ns();
    if (now_ns < progress->due_ns)
        return;
    progress->due_ns = now_ns + (progress->redraws ? REDRAW_NS : NEW_LINE_NS);

    char message[128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    struct buffer printable = {0};
    text_add_printable(&printable, view_of_string(subject));
    if (progress->redraws)
        redraw(message, &printable);
    else
        fprintf(stderr, "jitlens: %s: %s\n", message, buffer_string(&printable));
    progress->is_drawn = progress->redraws;
    buffer_release(&printable);
}

void progress_clear(struct progress *progress)
{
    if (progress->is_drawn)
        fputs(WIPE_LINE, stderr);
    progress->is_drawn = false;
}
