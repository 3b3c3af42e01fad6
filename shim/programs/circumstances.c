#include "shim/programs/circumstances.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "shim/programs/file_names.h"
#include "shim/programs/supervisor.h"
#include "shim/watch/variable_reads.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define MESSAGE_VARIABLES                                                                     \
    " TERM COLORTERM COLUMNS NO_COLOR NOCOLOR GCC_COLORS GCC_URLS TERM_URLS EDG_COLORS LANG " \
    "LANGUAGE LC_ALL LC_CTYPE LC_MESSAGES "

/* What these lead to is covered by other facts, or differs between any two real runs. */
#define IDLE_VARIABLES                                                                     \
    " PATH PWD OLDPWD TMPDIR TMP TEMP SHLVL _ MFLAGS MAKELEVEL MAKE_TERMOUT MAKE_TERMERR " \
    "CC_PRINT_PROC_STAT CC_PRINT_PROC_STAT_FILE "

bool circumstance_variable_matters(const char *name)
{
    return variable_matters(name) && !command_is_among(name, MESSAGE_VARIABLES) &&
           !command_is_among(name, IDLE_VARIABLES) && !strstr(name, "JITLENS_");
}

static void add_text(struct buffer *value, const char *text)
{
    buffer_add_sized(value, view_of(text, text ? strlen(text) + 1 : 0));
}

static void add_real_path(struct buffer *value, const char *path)
{
    char *real = realpath(path, NULL);
    add_text(value, real);
    free(real);
}

static void add_link_target(struct buffer *value, const char *path, struct stat_cache *files)
{
    const struct dependency *found = stat_cache_look(files, path);
    value->failed |= !found;
    if (found && found->is_link)
        add_real_path(value, path);
}

/* Without `exactly`, only what decides the length of the time in a line table. */
static void add_size_and_time(struct buffer *value, const char *path, bool exactly)
{
    struct stat status = {0};
    stat(path, &status);
    uint64_t mtime_s = (uint64_t)status.st_mtime;
    buffer_add_u64(value, (uint64_t)status.st_size);
    buffer_add_u64(value, exactly ? mtime_s : (uint64_t)(63 - __builtin_clzll(mtime_s | 1)) / 7);
}

static void add_listing(struct buffer *value, const char *path)
{
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        add_text(value, entries[i]->d_name);
        free(entries[i]);
    }
    free((void *)entries);
}

static void add_sameness(struct buffer *value, const char *pair)
{
    const char *middle = strstr(pair, CIRCUMSTANCE_PAIR);
    char *first = middle ? strndup(pair, (size_t)(middle - pair)) : NULL;
    buffer_add_u32(value, first && file_is_same_at(first, middle + strlen(CIRCUMSTANCE_PAIR)));
    free(first);
}

static void add_search(struct buffer *value, const char *name)
{
    struct view folders = view_of_string(getenv("PATH"));
    for (struct view folder; text_next_field(&folders, ':', &folder); buffer_truncate(value, 0)) {
        buffer_printf(value, "%.*s%s%s", (int)folder.size, (const char *)folder.data,
                      folder.size ? "/" : "", name);
        if (access(buffer_string(value), X_OK) == 0)
            return;
    }
}

/* The name of a temporary file of nvcc starts with its pid, which differs between any two runs. */
static void add_file_name(struct buffer *value, const struct command *command, const char *label)
{
    for (size_t i = 0; i < command->file_count; i++) {
        const char *path = command->files[i].path;
        if (strcmp(command->files[i].label, label) == 0)
            add_text(value,
                     file_names_is_temporary_of_nvcc(path) ? strchr(basename(path), '-') : path);
    }
}

/* The sum of the digests, since the order of variables means nothing. */
static void add_variables(struct buffer *value, bool (*is_wanted)(const char *name))
{
    uint64_t sums[2] = {0};
    for (char **variable = environ; *variable; variable++) {
        char *name = strndup(*variable, strcspn(*variable, "="));
        struct digest digest = digest_of(view_of_string(*variable));
        for (size_t i = 0; i < 2 && (!name || is_wanted(name)); i++)
            sums[i] += view_integer(digest_view(&digest), 8 * i, 8);
        free(name);
    }
    buffer_add(value, view_of(sums, sizeof(sums)));
}

static bool shapes_messages(const char *name)
{
    return command_is_among(name, MESSAGE_VARIABLES);
}

static void add_terminal(struct buffer *value, const struct compiler *compiler)
{
    struct stream_shape shape = supervisor_stream_shape();
    struct winsize size = {0};
    buffer_add_u32(value, shape.are_one);
    if (compiler->only_assembles)
        return;
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    buffer_add(value, view_of(shape.is_terminal, sizeof(shape.is_terminal)));
    buffer_add_u32(value, size.ws_col);
    add_variables(value, shapes_messages);
}

/* What follows `prefix`, or NULL. */
static const char *after(const char *name, const char *prefix)
{
    return strncmp(name, prefix, strlen(prefix)) == 0 ? name + strlen(prefix) : NULL;
}

static void add_value(struct buffer *value, const char *name, struct stat_cache *files,
                      const struct program *program)
{
    if (after(name, CIRCUMSTANCE_TIME)) {
        add_size_and_time(value, after(name, CIRCUMSTANCE_TIME), true);
    } else if (after(name, CIRCUMSTANCE_SIZE)) {
        add_size_and_time(value, after(name, CIRCUMSTANCE_SIZE), false);
    } else if (after(name, CIRCUMSTANCE_LISTING)) {
        add_listing(value, after(name, CIRCUMSTANCE_LISTING));
    } else if (after(name, CIRCUMSTANCE_LINK)) {
        add_link_target(value, after(name, CIRCUMSTANCE_LINK), files);
    } else if (after(name, CIRCUMSTANCE_SAME_FOLDER)) {
        add_sameness(value, after(name, CIRCUMSTANCE_SAME_FOLDER));
    } else if (after(name, CIRCUMSTANCE_SEARCH)) {
        add_search(value, after(name, CIRCUMSTANCE_SEARCH));
    } else if (after(name, CIRCUMSTANCE_SOURCE_PATH)) {
        add_text(value, program->command.source);
        add_real_path(value, program->command.source);
    } else if (after(name, DEPENDENCY_WORKING_FOLDER)) {
        add_text(value, program->working_folder);
        add_text(value,
                 getenv("PWD")); /* Debug information prefers it, if it is the same folder. */
    } else if (after(name, CIRCUMSTANCE_FILE_NAME)) {
        add_file_name(value, &program->command, after(name, CIRCUMSTANCE_FILE_NAME));
    } else if (after(name, CIRCUMSTANCE_ENVIRONMENT)) {
        add_variables(value, circumstance_variable_matters);
    } else if (after(name, CIRCUMSTANCE_TERMINAL)) {
        add_terminal(value, program->command.compiler);
    } else {
        add_text(value, getenv(name));
    }
}

struct digest circumstance_value(const char *name, struct stat_cache *files, void *context)
{
    const struct program *program = context;
    if (after(name, CIRCUMSTANCE_PROGRAM))
        return identity_of(tiers_store(program->job.tiers), after(name, CIRCUMSTANCE_PROGRAM))
            .content;
    struct buffer value = {0};
    add_value(&value, name, files, program);
    /* A value that could not be made must equal no other. */
    struct digest digest =
        digest_of(value.failed ? view_of(&program->id, sizeof(program->id)) : buffer_view(&value));
    buffer_release(&value);
    return digest;
}
