#include "tools/cli/manual.h"

#include "common/base/text.h"
#include "common/config/config.h"

enum {
    HELP_COLUMNS = 80,
    LABEL_COLUMNS = 22
};

static const char purpose[] =
    "Shows which GPU code a CUDA program compiles at run time, and caches it.";
static const char short_forms[] =
    "'jitlens ./app' is short for 'jitlens run ./app'. As in ccache, -s shows the\n"
    "statistics, -z zeroes them, and -C clears the cache.\n";
static const char exit_codes[] =
    "0 fine, 1 a requested check failed, 2 bad usage or unreadable input.";

void manual_print_overview(const struct command *const *commands, FILE *out)
{
    fprintf(out, "Usage: jitlens COMMAND [ARGUMENT...]\n\n%s\n\n", purpose);
    for (; *commands; commands++)
        fprintf(out, "  %-9s %s\n", (*commands)->name, (*commands)->summary);
    fprintf(out, "\n  --version Print the version\n\n%s\nExit codes: %s\n", short_forms,
            exit_codes);
}

/* Adds the label, and beside it the help, wrapped at spaces. Releases both. */
static void add_row(struct buffer *out, struct buffer *label, struct buffer *help)
{
    buffer_printf(out, "%-*s", LABEL_COLUMNS - 1, buffer_string(label));
    size_t column = label->size < LABEL_COLUMNS ? LABEL_COLUMNS - 1 : HELP_COLUMNS;
    for (struct view rest = buffer_view(help), word; text_next_word(&rest, &word);) {
        if (column + 1 + word.size > HELP_COLUMNS) {
            column = LABEL_COLUMNS - 1;
            buffer_printf(out, "\n%*s", (int)column, "");
        }
        buffer_printf(out, " %.*s", (int)word.size, (const char *)word.data);
        column += 1 + word.size;
    }
    buffer_add_string(out, "\n");
    buffer_release(label);
    buffer_release(help);
}

static void add_options(struct buffer *out, const struct command_option *option, int indent)
{
    for (; options_is_row(option); option++) {
        if (!option->name)
            buffer_printf(out, "\n%s\n", option->help);
        if (!option->name || !option->help)
            continue;
        struct buffer label = {0}, help = {0};
        buffer_printf(&label, "%*s", indent, "");
        if (option->letter)
            buffer_printf(&label, "-%c, ", option->letter);
        buffer_printf(&label, "%s %s", option->name, option->value ? option->value : "");
        buffer_printf(&help, "%s ", option->help);
        options_add_choices(&help, option);
        add_row(out, &label, &help);
    }
}

/* Adds the whole help, from "jitlens NAME" on. */
static void add_help(struct buffer *out, const struct command *command)
{
    buffer_printf(out, "jitlens %s %s\n\n%s.\n\n", command->name, command->synopsis,
                  command->summary);
    add_options(out, command->options, 2);
    for (const struct command *const *action = command->actions; action && *action; action++) {
        struct buffer label = {0}, help = {0};
        buffer_printf(&label, "  %s %s", (*action)->name,
                      (*action)->synopsis ? (*action)->synopsis : "");
        buffer_add_string(&help, (*action)->summary);
        add_row(out, &label, &help);
        add_options(out, (*action)->options, 4);
    }
    if (command->notes)
        buffer_printf(out, "\n%s", command->notes);
    buffer_add_string(out, "\nExamples:\n");
    for (struct view rest = view_of_string(command->examples), line;
         text_next_field(&rest, '\n', &line);)
        buffer_printf(out, "  jitlens %.*s\n", (int)line.size, (const char *)line.data);
}

void manual_print_help(const struct command *command)
{
    struct buffer body = {0};
    add_help(&body, command);
    printf("Usage: %s", buffer_string(&body));
    buffer_release(&body);
}

/* Escapes text for roff. Each line starts with \&, so that none is taken for a roff command. */
static void print_roff(const char *text)
{
    fputs("\\&", stdout);
    for (; *text; text++) {
        if (*text == '-' || *text == '\\' || *text == '\'')
            fputs(*text == '-' ? "\\-" : *text == '\\' ? "\\e" : "\\(aq", stdout);
        else if (*text != '\n')
            putchar(*text);
        else if (text[1])
            fputs("\n\\&", stdout);
    }
    putchar('\n');
}

static void print_man_section(const struct command *command)
{
    struct buffer body = {0};
    add_help(&body, command);
    printf(".SS %s\n.nf\n", command->name);
    print_roff(buffer_string(&body));
    puts(".fi");
    buffer_release(&body);
}

void manual_print_man_page(const struct command *const *commands)
{
    printf(
        ".TH JITLENS 1 \"\" \"jitlens " JITLENS_VERSION "\"\n"
        ".SH NAME\njitlens \\- cache and explain GPU code that is compiled at run time\n"
        ".SH SYNOPSIS\n.B jitlens\n.I COMMAND\n.RI [ ARGUMENT ...]\n"
        ".SH DESCRIPTION\n%s\nIt works by preloading libjitlens.so into the unmodified program.\n"
        ".SH COMMANDS\n",
        purpose);
    for (; *commands; commands++)
        print_man_section(*commands);
    puts(".SH ENVIRONMENT");
    for (size_t i = 0; i < config_count(); i++) {
        printf(".TP\n.B %s\n", config_name(i));
        print_roff(config_help(i));
    }
    printf(".SH FILES\n.TP\n.IR ~/.config/jitlens/jitlens.conf \", \" /etc/jitlens.conf\n"
           "Settings, as lines of NAME = VALUE.\n"
           ".SH EXIT STATUS\n%s\n"
           ".SH SEE ALSO\nThe manual, in share/doc/jitlens of the installation.\n",
           exit_codes);
}

static void complete_options(const struct command_option *option)
{
    for (; options_is_row(option); option++) {
        if (!option->name || !option->help)
            continue;
        if (strcmp(option->name, ANY_SETTING) != 0) {
            printf("%s:%s\n", option->name, option->help);
            continue;
        }
        for (size_t i = 0; i < config_count(); i++) {
            struct buffer name = {0};
            options_add_setting_name(&name, i);
            printf("%s:%s\n", buffer_string(&name), config_help(i));
            buffer_release(&name);
        }
    }
}

void manual_print_completions(const struct command *const *commands, char **words)
{
    const struct command *command = NULL, *parent = NULL;
    for (; words[0] && words[1]; words++) {
        if (!commands)
            continue;
        parent = command;
        command = command_find(commands, *words);
        if (strcmp(*words, "help") != 0) /* Its operand is a command again. */
            commands = command ? command->actions : NULL;
    }
    if (*words && **words == '-' && command && parent && !parent->run)
        complete_options(parent->options);
    if (*words && **words == '-' && command)
        complete_options(command->options);
    else if (*words && **words == '-' && commands)
        puts("--version:Print the version");
    else
        for (; commands && *commands; commands++)
            printf("%s:%s\n", (*commands)->name, (*commands)->summary);
}
