/* `jitlens config get` and `set`. */
#include "common/base/file.h"
#include "common/config/config_edit.h"
#include "common/config/config_typos.h"
#include "tools/cli/command.h"
#include "tools/cli/terminal.h"
#include "tools/files/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/file.h>

static const struct output_kind settings_kind = {.name = "a file of settings"};

/* Gives an exit code. */
static int find_setting(const char *name, size_t *index)
{
    if (!name)
        return error_in_usage("expected the name of a setting");
    *index = config_find(view_of_string(name));
    if (*index < config_count())
        return EXIT_FINE;
    size_t prefix = strncasecmp(name, "JITLENS_", strlen("JITLENS_")) ? 0 : strlen("JITLENS_");
    const char *meant = config_typos_nearest(view_of_string(name + prefix));
    return meant ? error_print("'%s' is no setting; did you mean %s?", name, meant)
                 : error_print("'%s' is no setting; see 'jitlens config'", name);
}

static int run_get(char **operands)
{
    size_t index = 0;
    if (find_setting(operands[0], &index) != EXIT_FINE)
        return EXIT_BAD_INPUT;
    struct buffer value = {0};
    config_show(command_config(), index, &value);
    format_print_text(stdout, buffer_string(&value));
    puts("");
    buffer_release(&value);
    return EXIT_FINE;
}

/* Makes the file's folder and locks it, so that two commands do not lose each other's change.
 * Gives the descriptor that holds the lock. If this fails, writing the file reports the cause. */
static int lock_folder_of(const char *path)
{
    char *copy = strdup(path);
    const char *folder = dirname(copy);
    int fd = *path && file_make_folders(folder) ? file_open(folder, O_RDONLY | O_DIRECTORY) : -1;
    free(copy);
    flock(fd, LOCK_EX);
    return fd;
}

/* A new file is private to its owner, and so is one that gets a password. */
static bool write_file(const char *path, struct view text, bool has_secret)
{
    umask(S_IRWXG | S_IRWXO);
    struct output_file file;
    if (!output_file_open(&file, path, &settings_kind, true))
        return false;
    if (has_secret)
        fchmod(fileno(file.stream), S_IRUSR | S_IWUSR);
    fwrite(text.data, 1, text.size, file.stream);
    return output_file_close(&file, true);
}

static int store_value(size_t index, const char *value)
{
    struct buffer path = {0}, text = {0};
    config_edit_path(&path);
    int lock = lock_folder_of(buffer_string(&path));
    const char *fault = config_edit(index, value, &text);
    int exit_code = EXIT_FINE;
    if (fault) {
        exit_code = error_print("cannot set %s: %s", config_name(index), fault);
    } else if (!write_file(buffer_string(&path), buffer_view(&text), config_is_secret(index))) {
        exit_code = error_print("cannot write %s: %s", buffer_string(&path), strerror(errno));
    } else {
        printf("Set %s in ", config_name(index));
        format_print_text(stdout, buffer_string(&path));
        puts("");
    }
    file_close(lock);
    buffer_release(&path);
    buffer_release(&text);
    return exit_code;
}

static int run_set(char **operands)
{
    char *value = operands[0] ? operands[1] : NULL;
    if (operands[0] && !value) { /* NAME=VALUE */
        value = operands[0];
        strsep(&value, "=");
    }
    size_t index = 0;
    if (find_setting(operands[0], &index) != EXIT_FINE)
        return EXIT_BAD_INPUT;
    const char *name = config_name(index);
    if (!value)
        return error_in_usage("expected a value for %s", name);
    const char *expected = config_check(index, value);
    if (expected)
        return error_print("cannot set %s: expected %s", name, expected);
    if (store_value(index, value) != EXIT_FINE)
        return EXIT_BAD_INPUT;
    const char *variable = getenv(name);
    if (variable && *variable)
        error_print("warning: %s is also in the environment, which overrides the file", name);
    return EXIT_FINE;
}

const struct command config_get_action = {
    .name = "get",
    .synopsis = "NAME",
    .summary = "Print the value of one setting",
    .run = run_get,
    .max_operands = 1,
};

const struct command config_set_action = {
    .name = "set",
    .synopsis = "NAME VALUE",
    .summary = "Write a setting to your own file of settings",
    .run = run_set,
    .max_operands = 2,
};
