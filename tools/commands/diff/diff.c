/* `jitlens diff`: finds and reads the two runs. */
#include "tools/cli/command.h"
#include "tools/commands/diff/comparison.h"

#include <stdlib.h>
#include <unistd.h>

static bool wants_json;

/* Finds the two runs of the log folder that started last. */
static bool find_latest_runs(const char *runs[SIDE_COUNT])
{
    const char *log_dir = command_config()->log_dir;
    struct log_selection all = {(const char *[]){log_dir, NULL}, .log_dir = log_dir};
    struct log_set set = log_set_find(all, &(struct log_problems){0});
    for (size_t i = set.count; i-- > 0 && !runs[SIDE_BEFORE];) {
        const char *run = set.files[i].heading.run;
        if (!runs[SIDE_AFTER])
            runs[SIDE_AFTER] = run;
        else if (run != runs[SIDE_AFTER])
            runs[SIDE_BEFORE] = run;
    }
    free(set.files);
    return runs[SIDE_BEFORE] != NULL;
}

/* `name` is a run in the log folder, or a path. Gives an exit code. */
static int read_side(struct summary *summary, const char *name, bool is_run)
{
    const char *log_dir = command_config()->log_dir;
    const char *paths[] = {is_run ? log_dir : name, NULL};
    summary_read(summary, (struct log_selection){paths, log_dir, .run = is_run ? name : NULL});
    if (summary->problems.has_unreadable)
        return EXIT_BAD_INPUT;
    if (summary->processes)
        return EXIT_FINE;
    return is_run ? error_print("'%s' is neither a path nor a run in %s", name, log_dir)
                  : error_print("%s holds no log", name);
}

static int run_diff(char **names)
{
    const char *latest[SIDE_COUNT] = {0};
    if (names[0] && (!names[1] || names[2]))
        return error_in_usage("give two runs, or none for the latest two");
    if (!names[0] && !find_latest_runs(latest))
        return error_print("%s holds fewer than two runs", command_config()->log_dir);

    struct summary sides[SIDE_COUNT] = {0};
    int exit_code = EXIT_FINE;
    for (size_t i = 0; i < SIDE_COUNT && exit_code == EXIT_FINE; i++)
        exit_code = names[0] ? read_side(&sides[i], names[i], access(names[i], F_OK) != 0)
                             : read_side(&sides[i], latest[i], true);
    if (exit_code == EXIT_FINE)
        comparison_print(sides, wants_json);
    for (size_t i = 0; i < SIDE_COUNT; i++)
        summary_release(&sides[i]);
    return exit_code;
}

static const struct command_option options[] = {
    {"--json", NULL, "Print JSON", .flag = &wants_json},
    OPTION_LOG_DIR,
    {0},
};

const struct command diff_command = {
    .name = "diff",
    .synopsis = "[--json] [BEFORE AFTER]",
    .summary = "Compare two runs, by default the latest two",
    .notes = "BEFORE and AFTER are each a log, a folder of logs, or the name of a run.\n",
    .examples = "diff\n"
                "diff logs-before logs-after\n",
    .options = options,
    .run = run_diff,
    .max_operands = ANY_OPERANDS,
};
