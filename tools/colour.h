/* Colour for every command: on a terminal only, and not under NO_COLOR or TERM=dumb. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

enum colour {
    COLOUR_PLAIN, /* Ends any other. */
    COLOUR_HEADING,
    COLOUR_GOOD,
    COLOUR_WARNING,
    COLOUR_BAD,
    COLOUR_FAINT
};

bool colour_is_wanted(FILE *out);

/* The escape sequence that starts `colour`, or "" unless `wanted`. */
const char *colour_code(bool wanted, enum colour colour);
