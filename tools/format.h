/* Quantities and users' text, as a terminal shows them. */
#pragma once

#include <stdint.h>
#include <stdio.h>

struct format_text {
    char text[24];
};

/* "512 B", "1.5 KiB", "20.0 GiB". */
struct format_text format_size(uint64_t size_bytes);

/* "850 ns", "12 us", "3.4 ms", "1.2 s", "2 min 05 s", "3 h 20 min". */
struct format_text format_duration(uint64_t elapsed_ns);

/* Prints `text` with its control characters and malformed bytes escaped. */
void format_print_text(FILE *out, const char *text);
