#include "common/base/config.h"
#include "tools/commands.h"
#include "tools/options.h"
#include "tools/report/comparison.h"
#include "tools/report/log_set.h"
#include "tools/report/report.h"

#include <stdlib.h>
#include <unistd.h>

/* The runs of the log folder that started last, the older first. */
static bool find_latest_runs(const char *log_dir, name_id runs[SIDE_COUNT], struct reading *reading)
{
    struct log_set set = {0};
    if (access(log_dir, F_OK) == 0)
        log_set_add(&set, log_dir, reading);
    log_set_sort(&set);
    for (size_t i = set.count; i-- > 0 && !runs[SIDE_BEFORE];) {
        name_id run = set.files[i].heading.run;
        if (!runs[SIDE_AFTER])
            runs[SIDE_AFTER] = run;
        else if (run != runs[SIDE_AFTER])
            runs[SIDE_BEFORE] = run;
    }
    log_set_release(&set);
    return runs[SIDE_BEFORE] != 0;
}

/* `name` is a path if there is one, and else a run in the log folder. Gives an exit code. */
static int read_side(struct summary *summary, const char *name, bool is_run, const char *log_dir,
                     struct reading *reading)
{
    is_run = is_run || access(name, F_OK) != 0;
    report_summarize(&(struct report_request){.paths = is_run ? &log_dir : &name,
                                              .path_count = 1,
                                              .log_dir = log_dir,
                                              .run = is_run ? name : NULL},
                     summary, reading);
    if (reading->input_unreadable)
        return EXIT_BAD_INPUT;
    if (summary->processes)
        return EXIT_FINE;
    return is_run ? command_error("'%s' is neither a path nor a run in %s", name, log_dir)
                  : command_error("%s holds no log", name);
}

static int compare(char **names, bool are_runs, bool json, const char *log_dir,
                   struct reading *reading)
{
    struct summary sides[SIDE_COUNT] = {0};
    int exit_code = EXIT_FINE;
    for (size_t i = 0; i < SIDE_COUNT && exit_code == EXIT_FINE; i++)
        exit_code = read_side(&sides[i], names[i], are_runs, log_dir, reading);
    if (exit_code == EXIT_FINE)
        comparison_print(sides, json, reading);
    if (reading_ran_out_of_memory(reading))
        exit_code = command_error("memory ran out; the comparison is incomplete");
    for (size_t i = 0; i < SIDE_COUNT; i++)
        summary_release(&sides[i]);
    return exit_code;
}

static int compare_latest(bool json, const char *log_dir, struct reading *reading)
{
    name_id runs[SIDE_COUNT] = {0};
    if (!find_latest_runs(log_dir, runs, reading))
        return command_error("%s holds fewer than two runs", log_dir);
    char *names[SIDE_COUNT] = {strdup(reading_text(reading, runs[SIDE_BEFORE])),
                               strdup(reading_text(reading, runs[SIDE_AFTER]))};
    int exit_code = names[SIDE_BEFORE] && names[SIDE_AFTER]
                        ? compare(names, true, json, log_dir, reading)
                        : command_error("memory ran out");
    free(names[SIDE_BEFORE]);
    free(names[SIDE_AFTER]);
    return exit_code;
}

int cmd_diff(int argc, char **argv)
{
    (void)argc;
    size_t count = 0;
    bool json = false;
    bool options_ended = false;
    for (char **next = argv + 1; *next;) {
        if (options_ended || **next != '-')
            argv[count++] = *next++;
        else if (!options_take_flag(&next, "--", &options_ended) &&
                 !options_take_flag(&next, "--json", &json))
            return command_usage_error("diff", "unknown option '%s'", *next);
    }
    if (count && count != SIDE_COUNT)
        return command_usage_error("diff", "give two runs, or none for the latest two");

    struct config config;
    if (!config_load(&config))
        return command_error("memory ran out");
    struct reading reading = {0};
    int exit_code = count ? compare(argv, false, json, config.log_dir, &reading)
                          : compare_latest(json, config.log_dir, &reading);
    reading_release(&reading);
    config_release(&config);
    return exit_code;
}
