#include "shim/programs/command.h"

#include <stdio.h>
#include <sys/stat.h>

bool command_is_among(const char *word, const char *names)
{
    size_t length = strcspn(word, "=");
    for (const char *at = names; length && (at = strchr(at, ' ')) && *++at;)
        if (strncmp(at, word, length) == 0 && at[length] == ' ')
            return true;
    return false;
}

const char *command_find(const struct command *command, const char *names)
{
    const char *value = NULL;
    for (char **word = command->argv + 1; *word; word++) {
        const char *sign = strchr(*word, '=');
        if (command_is_among(*word, names))
            value = sign ? sign + 1 : word[1] ? word[1] : "";
    }
    return value;
}

struct command_file *command_file_in(struct command *command, enum option_role role)
{
    for (size_t i = command->file_count; i-- > 0;)
        if (command->files[i].role == role)
            return &command->files[i];
    return NULL;
}

void command_bypass(struct command *command, enum reason reason)
{
    if (!command->bypass)
        command->bypass = reason;
}

void command_add_file(struct command *command, struct command_file file)
{
    if (!file.path || command->file_count == COMMAND_MAX_FILES)
        command_bypass(command, REASON_UNKNOWN_OPTION);
    else if (strcmp(file.path, "-") == 0)
        command_bypass(command, REASON_STANDARD_STREAM);
    else
        command->files[command->file_count++] = file;
}

static void add_option(struct command *command, struct view word)
{
    buffer_add(&command->options, word);
    buffer_add(&command->options, view_of("", 1));
}

/* Of "arch=compute_90,code=[sm_90,compute_90]", it takes what the brackets hold. */
static void add_arch(struct command *command, const char *value)
{
    const char *code = strstr(value, "code=");
    const char *archs = code ? code + strlen("code=") : value;
    archs += strspn(archs, "[\"");
    buffer_printf(&command->archs, "%s%.*s", command->archs.size ? ", " : "",
                  (int)strcspn(archs, "]\""), archs);
}

static bool has_source_name(const struct compiler *compiler, const char *word)
{
    const char *extension = strrchr(word, '.');
    if (*word == '-' || !compiler->source_extensions)
        return *word != '-' || !word[1];
    return extension && command_is_among(extension, compiler->source_extensions);
}

/* Under -x, a source can have any name. */
static bool is_regular_file(const struct compiler *compiler, const char *word)
{
    struct stat status;
    return compiler->preprocesses && *word != '-' && stat(word, &status) == 0 &&
           S_ISREG(status.st_mode);
}

static void read_source(struct command *command, const char *path)
{
    if (command->source) {
        command_bypass(command, REASON_SEVERAL_SOURCES);
        return;
    }
    command->source = path;
    command->source_position = command->options.size;
    if (strcmp(path, "-") == 0)
        command_bypass(command, REASON_STANDARD_STREAM);
    else if (!command->compiler->preprocesses)
        command_add_file(command, (struct command_file){OPTION_INPUT, path, "the source"});
}

/* Gives how many words it took. */
static size_t read_option(struct command *command, const struct option_row *row, char **words)
{
    const char *sign = strchr(*words, '=');
    const char *value = sign ? sign + 1 : words[1];
    if (row->role == OPTION_BYPASS || !value) {
        command_bypass(command, value || row->bypass ? row->bypass : REASON_UNKNOWN_OPTION);
        add_option(command, view_of_string(*words));
        return 1;
    }
    if (row->role >= OPTION_OUTPUT) {
        struct command_file file = {row->role, value, ""};
        snprintf(file.label, sizeof(file.label), "%.*s", (int)strcspn(*words, "="), *words);
        add_option(command, view_of_string(file.label));
        command_add_file(command, file);
    } else {
        buffer_printf(&command->options, "%.*s%c", (int)strcspn(*words, "="), *words,
                      sign ? '=' : ' ');
        add_option(command, view_of_string(value));
    }
    if (row->role == OPTION_ARCH)
        add_arch(command, value);
    if (row->role == OPTION_SOURCE_NAME)
        command->source_name = value;
    return sign ? 1 : 2;
}

static void read_words(struct command *command, const struct compiler *compiler, char **argv,
                       bool (*is_source)(const struct compiler *, const char *word))
{
    buffer_release(&command->options);
    buffer_release(&command->archs);
    *command = (struct command){.compiler = compiler, .argv = argv};
    for (char **word = argv + 1; *word;) {
        const struct option_row *row = compiler->options;
        while (row->names && !command_is_among(*word, row->names))
            row++;
        if (row->names)
            word += read_option(command, row, word);
        else if (is_source(compiler, *word))
            read_source(command, *word++);
        else
            add_option(command, view_of_string(*word++));
    }
}

/* An option file may name the source. It then stands for the source in the log. */
static void look_for_option_file(struct command *command)
{
    command->source = command_find(command, " -optf --options-file ");
    command_bypass(command, REASON_UNKNOWN_OPTION);
}

bool command_read(struct command *command, const struct compiler *compiler, char **argv)
{
    *command = (struct command){0};
    read_words(command, compiler, argv, has_source_name);
    if (!command->source && command_find(command, " -x --x "))
        read_words(command, compiler, argv, is_regular_file);
    if (!command->source)
        look_for_option_file(command);
    if (!command->source || (compiler->complete && !compiler->complete(command)))
        return false;
    if (!command->source_name)
        command->source_name = command->source;
    if (!command_file_in(command, OPTION_OUTPUT))
        command_bypass(command, REASON_UNKNOWN_OPTION);
    if (command->options.failed)
        command_bypass(command, REASON_OUT_OF_MEMORY);
    return true;
}
