/* What people type in place of a command: ccache's options, an action alone, or a program. */
#pragma once

#include "tools/cli/command.h"

/* The command line with its first word spelt out, or `words` itself if that is no short form. Call
 * it once: the result lasts until the exit. */
char **short_forms_expand(char **words);

/* Reports a first word that is no command, and says what to type. Returns EXIT_BAD_INPUT. */
int short_forms_suggest(const struct command *const *commands, const char *word);
