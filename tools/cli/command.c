#include "tools/cli/command.h"

#include "common/base/suggestion.h"
#include "tools/base/memory.h"

#include <stdio.h>

static struct store *store;

const struct command *command_find(const struct command *const *commands, const char *name)
{
    while (*commands && strcmp((*commands)->name, name) != 0)
        commands++;
    return *commands;
}

int command_suggest(const struct command *const *commands, const char *word, const char *what,
                    const char *help)
{
    struct suggestion suggestion = {.typed = view_of_string(word)};
    for (; *commands; commands++)
        suggestion_offer(&suggestion, (*commands)->name);
    if (suggestion.best)
        return error_print("'%s' is not %s; did you mean '%s'?", word, what, suggestion.best);
    return error_print("'%s' is not %s; see 'jitlens %s'", word, what, help);
}

int command_take_settings(const struct command_option *options, char ***words)
{
    while (options_has_setting(options, **words))
        if (options_take(options, words) != EXIT_FINE)
            return EXIT_BAD_INPUT;
    return EXIT_FINE;
}

/* Moves the operands to the front of `words`. `shared` has settings that an action inherits. */
static int parse(const struct command *command, const struct command_option *shared, char **words)
{
    size_t count = 0;
    bool options_ended = false;
    for (char **next = words; *next;) {
        if (options_ended || **next != '-') {
            if (count == command->max_operands)
                return error_in_usage("unexpected argument '%s'", *next);
            words[count++] = *next++;
            options_ended |= command->runs_program;
        } else if (strcmp(*next, "--") == 0) {
            options_ended = true;
            next++;
        } else if (options_take(options_has_setting(shared, *next) ? shared : command->options,
                                &next) != EXIT_FINE) {
            return EXIT_BAD_INPUT;
        }
    }
    words[count] = NULL;
    return EXIT_FINE;
}

int command_execute(const struct command *command, char **words)
{
    error_set_command(command->name);
    const struct command_option *shared = command->actions ? command->options : NULL;
    int (*check)(void) = command->check;
    if (command_take_settings(shared, &words) != EXIT_FINE)
        return EXIT_BAD_INPUT;
    if (command->actions && !command->run && !*words)
        return error_in_usage("expected an action, such as '%s'", command->actions[0]->name);
    if (command->actions && *words && (!command->run || **words != '-')) {
        const struct command *action = command_find(command->actions, *words);
        char help[64];
        snprintf(help, sizeof(help), "help %s", command->name);
        if (!action)
            return command_suggest(command->actions, *words, "an action", help);
        command = action;
        words++;
    }
    int exit_code = parse(command, shared, words);
    if (exit_code == EXIT_FINE && check)
        exit_code = check();
    if (exit_code == EXIT_FINE)
        exit_code = command->run(words);
    command_close_store();
    return exit_code;
}

struct config *command_config(void)
{
    static struct config config;
    static bool is_loaded;
    if (!is_loaded && !config_load(&config))
        memory_ran_out();
    is_loaded = true;
    return &config;
}

struct store *command_store(void)
{
    if (!store)
        store = store_open(command_config());
    return store;
}

void command_close_store(void)
{
    store_close(store);
    store = NULL;
}
