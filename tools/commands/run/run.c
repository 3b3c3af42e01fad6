/* `jitlens run`: runs a program under the preload, and reports on it. */
#include "common/base/file.h"
#include "common/log/folder.h"
#include "common/log/run_name.h"
#include "tools/base/memory.h"
#include "tools/cli/command.h"
#include "tools/commands/report/fail_on.h"
#include "tools/commands/report/print.h"
#include "tools/commands/run/run_log.h"
#include "tools/launch/child.h"
#include "tools/launch/preload.h"
#include "tools/snapshot/keeper.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static bool is_quiet, prints_environment;
static unsigned fail_on;
static struct allow_list allowed = {fail_on_names, .condition_count = FAIL_ON_COUNT};

/* Prints the summary and makes the checks. Gives an exit code. */
static int review_run(const struct config *config, const char *run)
{
    /* Without a log, a summary would claim that nothing was loaded. */
    if (!file_make_folders(config->log_dir) || access(config->log_dir, W_OK) != 0)
        return error_print("nothing was recorded: cannot write to %s: %s", config->log_dir,
                           strerror(errno));

    return report_print(&(struct report_request){
        .logs = {(const char *[]){config->log_dir, NULL}, config->log_dir, .run = run},
        .may_lack_logs = true,
        .fail_on = fail_on,
        .allowed = &allowed,
        .outputs = {{.renderer = &text_renderer, .stream = stderr}},
        .output_count = is_quiet ? 0 : 1,
    });
}

/* Puts the settings and the run's name into the environment, and gives that name. */
static char *export_run(const struct config *config)
{
    config_export(config);
    if (!config->run)
        setenv("JITLENS_RUN", run_name_fresh().text, 1);
    return config->run ? config->run : getenv("JITLENS_RUN");
}

static int print_environment(const struct config *config)
{
    export_run(config);
    for (char **variable = environ; *variable; variable++)
        fwrite(*variable, 1, strlen(*variable) + 1, stdout);
    return EXIT_FINE;
}

static struct child_end run_program(char **program, const struct config *config)
{
    if (fail_on && config->mode == MODE_OFF)
        return (struct child_end){.exit_code =
                                      error_print("--fail-on has nothing to check in mode off")};
    char *run_name = export_run(config);
    if (config->log_dir_is_default)
        log_folder_prune(config->log_dir, LOG_FOLDER_MAX_FILES, LOG_FOLDER_MAX_BYTES);

    const char *blocker = preload_blocker(program[0]);
    if (blocker)
        error_print("warning: the preload cannot take effect in '%s', because it %s", program[0],
                    blocker);
    struct run_log log;
    run_log_begin(&log, config, run_name);
    struct keeper keeper;
    keeper_start(&keeper, config, run_name);
    struct child_end end = child_run(program);
    run_log_end(&log, end.exit_code);
    if (!fail_on) /* A summary that runs out of memory must not change the exit code. */
        memory_set_exit_code(end.exit_code);
    keeper_finish(&keeper);
    if (!end.started || config->mode == MODE_OFF || (is_quiet && !fail_on))
        return end;
    int review = review_run(config, run_name);
    if (fail_on && end.exit_code == EXIT_FINE)
        end.exit_code = review;
    return end;
}

static int run(char **program)
{
    if (!*program && !prints_environment)
        return error_in_usage("no program to run");
    if (*program && prints_environment)
        return error_in_usage("--environment runs no program");
    if (allowed.count && !fail_on)
        return error_in_usage("--allow needs --fail-on");
    if (!preload_export())
        return EXIT_BAD_INPUT;
    if (prints_environment)
        return print_environment(command_config());
    return child_end_likewise(run_program(program, command_config()));
}

static const struct command_option options[] = {
    {"--quiet", NULL, "Print no summary", .letter = 'q', .flag = &is_quiet},
    {"--environment", NULL, "Print what a program would inherit, with a NUL after each variable",
     .flag = &prints_environment},
    {"--fail-on", "LIST", "Exit with 1 if the program succeeds but met any of",
     .choices = {&fail_on, fail_on_names, FAIL_ON_COUNT}},
    ALLOW_LIST_OPTION(allowed),
    {"--mode", "MODE", "cache, readonly, observe (record only) or off", .is_setting = true},
    {"--snapshot", "NAME", "Restore the frameworks' caches first, and save what is new",
     .is_setting = true},
    {ANY_SETTING, "VALUE", "Any setting of 'jitlens config': --log-dir sets JITLENS_LOG_DIR",
     .is_setting = true},
    {0},
};

const struct command run_command = {
    .name = "run",
    .synopsis = "[OPTION...] [--] PROGRAM [ARGUMENT...]",
    .summary = "Run a program under jitlens, and print a summary on stderr",
    .notes = "Exits as the program did; with 127 if it was not found, 126 if it could not be\n"
             "executed.\n",
    .examples = "run python train.py\n"
                "run --mode observe --log-dir logs -- ./simulate\n"
                "run --fail-on ptx_jit,no_binary -- ctest\n",
    .options = options,
    .run = run,
    .max_operands = ANY_OPERANDS,
    .runs_program = true,
};
