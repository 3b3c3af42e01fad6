/* The list of commands, and the choice among them. */
#include "common/config/config_typos.h"
#include "tools/cli/manual.h"
#include "tools/cli/short_forms.h"

#include <errno.h>

/* X(name) stands for `name_command`, which tools/commands/name defines. The help keeps this order.
 */
#define COMMANDS(X) \
    X(run)          \
    X(config) X(cache) X(snapshot) X(report) X(inspect) X(extract) X(warm) X(diff) X(doctor) X(help)

#define COMMAND_AS_DECLARATION(name) extern const struct command name##_command;
COMMANDS(COMMAND_AS_DECLARATION)

#define COMMAND_AS_ROW(name) &name##_command,
static const struct command *const commands[] = {COMMANDS(COMMAND_AS_ROW) NULL};

static bool wants_man_page, wants_completions;

static int print_help(const char *name)
{
    const struct command *command = command_find(commands, name);
    if (!command)
        return command_suggest(commands, name, "a command", "--help");
    manual_print_help(command);
    return EXIT_FINE;
}

static int run_help(char **operands)
{
    if (wants_completions)
        manual_print_completions(commands, operands);
    else if (operands[0] && (wants_man_page || operands[1]))
        return error_in_usage("unexpected argument '%s'", operands[wants_man_page ? 0 : 1]);
    else if (operands[0])
        return print_help(operands[0]);
    else if (wants_man_page)
        manual_print_man_page(commands);
    else
        manual_print_overview(commands, stdout);
    return EXIT_FINE;
}

static const struct command_option help_options[] = {
    {"--man", NULL, "Print the man page's source", .flag = &wants_man_page},
    {"--complete", .flag = &wants_completions}, /* For the scripts in tools/cli/shell. */
    {0},
};

const struct command help_command = {
    .name = "help",
    .synopsis = "[COMMAND | --man]",
    .summary = "Explain a command",
    .examples = "help report\n",
    .options = help_options,
    .run = run_help,
    .max_operands = ANY_OPERANDS,
};

static bool asks_for_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static int dispatch(char **words)
{
    static const struct command_option folders[] = {OPTION_CACHE_DIR, OPTION_LOG_DIR, {0}};
    if (command_take_settings(folders, &words) != EXIT_FINE)
        return EXIT_BAD_INPUT;
    if (!*words) {
        manual_print_overview(commands, stderr);
        return EXIT_BAD_INPUT;
    }
    if (asks_for_help(*words))
        return command_execute(&help_command, words + 1);
    if (strcmp(*words, "--version") == 0 || strcmp(*words, "-V") == 0) {
        puts("jitlens " JITLENS_VERSION);
        return EXIT_FINE;
    }
    words = short_forms_expand(words);
    const struct command *command = command_find(commands, *words);
    if (!command)
        return short_forms_suggest(commands, *words);
    for (char **word = words + 1; *word && strcmp(*word, "--") != 0; word++) {
        if (asks_for_help(*word))
            return print_help(command->name);
        if (command->runs_program) /* A later --help may be meant for the program. */
            break;
    }
    config_typos_warn();
    return command_execute(command, words + 1);
}

/* Reports a failed write to standard output. A pipe that `head` has closed is no error. */
static int check_output(int exit_code)
{
    bool flushed = fflush(stdout) == 0;
    if ((flushed && !ferror(stdout)) || errno == EPIPE)
        return exit_code;
    return error_print("cannot write to standard output%s%s", flushed ? "" : ": ",
                       flushed ? "" : strerror(errno));
}

int main(int argc, char **argv)
{
    return check_output(dispatch(argc ? argv + 1 : argv));
}
