#include "common/base/config.h"
#include "common/base/file.h"
#include "common/log/folder.h"
#include "common/log/run_name.h"
#include "tools/commands.h"
#include "tools/options.h"
#include "tools/report/check.h"
#include "tools/report/render_text.h"
#include "tools/report/report.h"
#include "tools/run/child.h"
#include "tools/run/obstacle.h"
#include "tools/run/preload.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

struct run_options {
    bool quiet;
    unsigned fail_on;
};

/* --cache-dir stands for JITLENS_CACHE_DIR. */
static bool names_setting(struct view option, size_t index)
{
    const char *name = config_name(index) + strlen("JITLENS_");
    if (option.size != strlen(name) + 2 || !view_starts_with(option, view_of_string("--")))
        return false;
    for (size_t i = 0; name[i]; i++) {
        if (option.data[i + 2] != (name[i] == '_' ? '-' : tolower(name[i])))
            return false;
    }
    return true;
}

/* Moves the setting at *next into the environment, and steps over it. */
static int take_setting(char ***next)
{
    const char *word = *(*next)++;
    int length = (int)strcspn(word, "=");
    size_t index = 0;
    while (index < config_count() && !names_setting(view_of(word, (size_t)length), index))
        index++;
    if (index == config_count())
        return command_usage_error("run", "unknown option '%.*s'", length, word);
    const char *value = word[length] ? word + length + 1 : *(*next)++;
    if (!value)
        return command_usage_error("run", "%s needs a value", word);
    const char *expected = config_check(index, value);
    if (expected && config_is_secret(index))
        return command_error("%.*s is not valid, expected %s", length, word, expected);
    if (expected)
        return command_error("%.*s is '%s', expected %s", length, word, value, expected);
    return setenv(config_name(index), value, 1) == 0 ? EXIT_FINE : command_error("out of memory");
}

/* Gives the program and its arguments, or NULL after printing an error. */
static char **take_options(char **next, struct run_options *options)
{
    while (*next && **next == '-') {
        if (strcmp(*next, "--") == 0) {
            next++;
            break;
        }
        if (options_take_flag(&next, "--quiet", &options->quiet) ||
            options_take_flag(&next, "-q", &options->quiet))
            continue;
        const char *list;
        int exit_code = options_take_value(&next, "--fail-on", &list)
                            ? check_parse(list, &options->fail_on)
                            : take_setting(&next);
        if (exit_code != EXIT_FINE)
            return NULL;
    }
    if (!*next)
        command_usage_error("run", "no program to run");
    return *next ? next : NULL;
}

/* Prints the summary and makes the checks. Gives an exit code. */
static int review_run(const struct config *config, const char *run, struct run_options options)
{
    /* Without a log, a summary would claim that nothing was loaded. */
    if (!file_make_folders(config->log_dir) || access(config->log_dir, W_OK) != 0)
        return command_error("nothing was recorded: cannot write to %s: %s", config->log_dir,
                             strerror(errno));
    const char *log_dir = config->log_dir;
    return report_print(&(struct report_request){
        .paths = &log_dir,
        .path_count = 1,
        .log_dir = log_dir,
        .run = run,
        .may_lack_logs = true,
        .fail_on = options.fail_on,
        .outputs = {{.renderer = &text_renderer, .stream = stderr}},
        .output_count = options.quiet ? 0 : 1,
    });
}

static struct child_end run_program(char **program, const struct config *config,
                                    struct run_options options)
{
    if (options.fail_on && config->mode == MODE_OFF)
        return (struct child_end){.exit_code =
                                      command_error("--fail-on has nothing to check in mode off")};
    struct run_name fresh = run_name_fresh();
    if (!config_export(config) || (!config->run && setenv("JITLENS_RUN", fresh.text, 1) != 0))
        return (struct child_end){.exit_code = command_error("out of memory")};
    if (config->log_dir_is_default)
        log_folder_prune(config->log_dir, LOG_FOLDER_MAX_FILES, LOG_FOLDER_MAX_BYTES);

    const char *obstacle = obstacle_of(program[0]);
    if (obstacle)
        command_error("warning: the preload cannot take effect in '%s', because it %s", program[0],
                      obstacle);
    struct child_end end = child_run(program);
    if (!end.started || config->mode == MODE_OFF || (options.quiet && !options.fail_on))
        return end;
    int review = review_run(config, config->run ? config->run : fresh.text, options);
    if (options.fail_on && end.exit_code == EXIT_FINE)
        end.exit_code = review;
    return end;
}

int cmd_run(int argc, char **argv)
{
    (void)argc;
    struct run_options options = {0};
    char **program = take_options(argv + 1, &options);
    if (!program || !preload_export())
        return EXIT_BAD_INPUT;
    struct config config;
    if (!config_load(&config))
        return command_error("out of memory");
    struct child_end end = run_program(program, &config, options);
    config_release(&config);
    return child_end_likewise(end);
}
