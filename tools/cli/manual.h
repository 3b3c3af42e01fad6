/* What the tool says about itself, all drawn from the commands' tables: help, the man page and the
 * words that a shell completes. `commands` ends with NULL. */
#pragma once

#include "tools/cli/command.h"

#include <stdio.h>

void manual_print_overview(const struct command *const *commands, FILE *out);
void manual_print_help(const struct command *command);
void manual_print_man_page(const struct command *const *commands);

/* `words` is a command line after "jitlens", up to the word that is being typed. Prints a line
 * "word:meaning" for each command, action or option that may stand there. */
void manual_print_completions(const struct command *const *commands, char **words);
