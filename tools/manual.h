/* What each command says of itself: in --help, and in the man page. */
#pragma once

#include <stdio.h>

struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *arguments;
    const char *summary;
    const char *details;  /* Whole lines. */
    const char *examples; /* Whole lines, each without the leading "jitlens ". */
};

/* `commands` ends with a NULL name. */
void manual_print_overview(const struct command *commands, FILE *out);
void manual_print_help(const struct command *command);
void manual_print_man_page(const struct command *commands);
