#include "tools/manual.h"

#include "common/base/config.h"
#include "common/base/text.h"

static const char purpose[] =
    "Shows which GPU code a CUDA program compiles at run time, and caches it.";
static const char exit_codes[] =
    "0 fine, 1 a requested check failed, 2 bad usage or unreadable input.";

void manual_print_overview(const struct command *commands, FILE *out)
{
    fprintf(out, "Usage: jitlens COMMAND [ARGUMENT...]\n\n%s\n\n", purpose);
    for (; commands->name; commands++)
        fprintf(out, "  %-9s %s\n", commands->name, commands->summary);
    fprintf(out, "\n  --version Print the version\n\nExit codes: %s\n", exit_codes);
}

static void add_body(struct buffer *out, const struct command *command)
{
    buffer_printf(out, "%s%sExamples:\n", command->details, *command->details ? "\n" : "");
    struct view examples = view_of_string(command->examples);
    for (struct view line; text_next_field(&examples, '\n', &line);)
        buffer_printf(out, "  jitlens %.*s\n", (int)line.size, (const char *)line.data);
}

void manual_print_help(const struct command *command)
{
    struct buffer body = {0};
    add_body(&body, command);
    printf("Usage: jitlens %s %s\n\n%s.\n\n%s", command->name, command->arguments, command->summary,
           buffer_string(&body));
    buffer_release(&body);
}

/* Each line starts with \&, so that none is taken for a request. */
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
    buffer_printf(&body, "jitlens %s %s\n\n%s.\n\n", command->name, command->arguments,
                  command->summary);
    add_body(&body, command);
    printf(".SS %s\n.nf\n", command->name);
    print_roff(buffer_string(&body));
    puts(".fi");
    buffer_release(&body);
}

void manual_print_man_page(const struct command *commands)
{
    printf(
        ".TH JITLENS 1 \"\" \"jitlens " JITLENS_VERSION "\"\n"
        ".SH NAME\njitlens \\- cache and explain GPU code that is compiled at run time\n"
        ".SH SYNOPSIS\n.B jitlens\n.I COMMAND\n.RI [ ARGUMENT ...]\n"
        ".SH DESCRIPTION\n%s\nIt works by preloading libjitlens.so into the unmodified program.\n"
        ".SH COMMANDS\n",
        purpose);
    for (; commands->name; commands++)
        print_man_section(commands);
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
