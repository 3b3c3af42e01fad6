/* Quantities, users' text and colours, as a terminal shows them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct format_text {
    char text[80];
};

/* "512 B", "1.5 KiB", "20.0 GiB". */
struct format_text format_size(uint64_t size_bytes);

/* "850 ns", "12 us", "3.4 ms", "1.2 s", "2 min 05 s", "3 h 20 min". */
struct format_text format_duration(uint64_t elapsed_ns);

/* "2026-03-01 14:05:09", in the local time zone, for microseconds since 1970. */
struct format_text format_date(uint64_t unix_us);

/* "1 entry", "2 entries". */
struct format_text format_count(uint64_t count, const char *one, const char *many);

/* Prints `text` with its control characters and malformed bytes escaped. */
void format_print_text(FILE *out, const char *text);

enum colour {
    COLOUR_PLAIN, /* Switches the colour off. */
    COLOUR_HEADING,
    COLOUR_GOOD,
    COLOUR_WARNING,
    COLOUR_BAD,
    COLOUR_FAINT
};

/* Only on a terminal, and not under NO_COLOR or TERM=dumb. */
bool colour_is_wanted(FILE *out);

/* The escape sequence that starts `colour`, or "" unless `wanted`. */
const char *colour_code(bool wanted, enum colour colour);
