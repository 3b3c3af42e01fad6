/* A command of the tool. Each has a folder in tools/commands, which defines its `struct command`,
 * and a row in main.c. That one structure yields its parsing, help, man page and completion. */
#pragma once

#include "common/cache/local/store.h"
#include "tools/cli/options.h"

#define ANY_OPERANDS SIZE_MAX

struct command {
    const char *name;
    const char *synopsis;                 /* What follows the name in its usage line. */
    const char *summary;                  /* One line, without a full stop. */
    const char *notes;                    /* Whole lines for the help, or NULL. */
    const char *examples;                 /* Whole lines, each without the leading "jitlens ". */
    const struct command_option *options; /* Or NULL. */

    /* Operands are the words that are not options. The list ends with NULL. Gives the exit code. */
    int (*run)(char **operands);
    size_t max_operands;
    bool runs_program; /* The first operand ends the options: later ones are that program's. */

    /* The commands that the next word chooses from, ending with NULL. Each also takes the settings
     * among `options`. `run`, which may then be NULL, is for a command line with no action. */
    const struct command *const *actions;
    int (*check)(void); /* Or NULL. Runs before any action, and stops it unless it gives 0. */
};

/* NULL if the list, which ends with NULL, has no command of that name. */
const struct command *command_find(const struct command *const *commands, const char *name);

/* Reports a word that is not in the list, and suggests a name that is. `what` reads "a command". */
int command_suggest(const struct command *const *commands, const char *word, const char *what,
                    const char *help);

/* Applies the settings among `options` that *words starts with, and steps over them. Gives an exit
 * code. */
int command_take_settings(const struct command_option *options, char ***words);

/* Parses the words that follow the command's name, and runs it. Gives the exit code. */
int command_execute(const struct command *command, char **words);

/* The settings and the local store, each opened at the first call. Options may change the
 * environment, so call these only from `run`. */
struct config *command_config(void);
struct store *command_store(void);

/* Closing the store evicts what is over its limit. command_execute calls this after `run`. */
void command_close_store(void);
