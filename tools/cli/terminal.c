#include "tools/cli/terminal.h"

#include "common/base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

struct format_text format_size(uint64_t size_bytes)
{
    static const char prefixes[] = "KMGTPE";
    struct format_text out;
    double amount = (double)size_bytes / 1024;
    size_t prefix = 0;
    for (; amount >= 1023.95; prefix++)
        amount /= 1024;
    if (size_bytes < 1024)
        snprintf(out.text, sizeof(out.text), "%u B", (unsigned)size_bytes);
    else
        snprintf(out.text, sizeof(out.text), "%.1f %ciB", amount, prefixes[prefix]);
    return out;
}

/* A unit is used up to the value that would be rounded to the next unit. */
struct format_text format_duration(uint64_t elapsed_ns)
{
    struct format_text out;
    double ns = (double)elapsed_ns;
    uint64_t seconds = (elapsed_ns / 500000000 + 1) / 2;
    if (ns < 1e3)
        snprintf(out.text, sizeof(out.text), "%.0f ns", ns);
    else if (ns < 999.5e3)
        snprintf(out.text, sizeof(out.text), "%.0f us", ns / 1e3);
    else if (ns < 999.95e6)
        snprintf(out.text, sizeof(out.text), "%.1f ms", ns / 1e6);
    else if (ns < 59.95e9)
        snprintf(out.text, sizeof(out.text), "%.1f s", ns / 1e9);
    else if (seconds < 3600)
        snprintf(out.text, sizeof(out.text), "%" PRIu64 " min %02" PRIu64 " s", seconds / 60,
                 seconds % 60);
    else
        snprintf(out.text, sizeof(out.text), "%" PRIu64 " h %02" PRIu64 " min", seconds / 3600,
                 seconds / 60 % 60);
    return out;
}

struct format_text format_date(uint64_t unix_us)
{
    struct format_text date = {"(undated)"};
    struct tm parts;
    if (unix_us && localtime_r(&(time_t){(time_t)(unix_us / 1000000)}, &parts))
        strftime(date.text, sizeof(date.text), "%F %T", &parts);
    return date;
}

struct format_text format_count(uint64_t count, const char *one, const char *many)
{
    struct format_text out;
    snprintf(out.text, sizeof(out.text), "%" PRIu64 " %s", count, count == 1 ? one : many);
    return out;
}

void format_print_text(FILE *out, const char *text)
{
    struct buffer printable = {0};
    text_add_printable(&printable, view_of_string(text));
    fputs(buffer_string(&printable), out);
    buffer_release(&printable);
}

bool colour_is_wanted(FILE *out)
{
    const char *no_color = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return !(no_color && *no_color) && !(terminal && strcmp(terminal, "dumb") == 0) &&
           isatty(fileno(out));
}

const char *colour_code(bool wanted, enum colour colour)
{
    static const char *const codes[] = {
        [COLOUR_PLAIN] = "\033[0m",    [COLOUR_HEADING] = "\033[1m", [COLOUR_GOOD] = "\033[32m",
        [COLOUR_WARNING] = "\033[33m", [COLOUR_BAD] = "\033[1;31m",  [COLOUR_FAINT] = "\033[2m"};
    return wanted ? codes[colour] : "";
}
