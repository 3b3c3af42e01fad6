#include "tools/colour.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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
