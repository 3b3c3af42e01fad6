#include "tools/commands/report/list_runs.h"

#include "tools/base/keyed_rows.h"
#include "tools/base/names.h"
#include "tools/cli/errors.h"
#include "tools/cli/json_output.h"
#include "tools/cli/terminal.h"

#include <stdlib.h>

struct run {
    const char *name;
    const char *command; /* Of its first process, or else the `jitlens run` that started it. */
    bool has_process;
    uint64_t start_us;
};

static struct keyed_rows gather_runs(const struct log_set *set)
{
    struct keyed_rows runs = {0};
    for (size_t i = 0; i < set->count; i++) {
        const struct log_heading *heading = &set->files[i].heading;
        if (!heading->run)
            continue;
        struct run *run = KEYED_ROW(&runs, heading->run, struct run);
        if (!run->name)
            *run = (struct run){heading->run, .start_us = heading->start_us};
        if (!run->has_process)
            run->command = heading->command;
        run->has_process |= !heading->is_tool;
    }
    return runs;
}

static void print_json(const struct run *runs, size_t count)
{
    struct record record = json_output_begin(NULL);
    record_begin_array(&record, "runs");
    for (size_t i = 0; i < count; i++) {
        record_begin_object(&record, NULL);
        record_string(&record, "run", runs[i].name);
        record_number(&record, "start_us", runs[i].start_us);
        json_output_nullable(&record, "command", runs[i].command);
        record_bool(&record, "logged", runs[i].has_process);
        record_end_object(&record);
    }
    record_end_array(&record);
    json_output_end(&record);
}

static void print_run(const struct run *run)
{
    printf("%s  ", format_date(run->start_us).text);
    format_print_text(stdout, run->name);
    fputs(run->has_process ? "  " : "  (logged nothing) ", stdout);
    format_print_text(stdout, name_or(run->command, "(unknown)"));
    putchar('\n');
}

int list_runs(struct log_selection selection, bool wants_json)
{
    struct log_problems problems = {0};
    struct log_set set = log_set_find(selection, &problems);
    struct keyed_rows runs = gather_runs(&set);
    if (wants_json)
        print_json(runs.rows, runs.count);
    else if (!runs.count && !problems.has_unreadable)
        puts("There is no run.");
    for (size_t i = 0; !wants_json && i < runs.count; i++)
        print_run((const struct run *)runs.rows + i);
    keyed_rows_release(&runs);
    free(set.files);
    return problems.has_unreadable ? EXIT_BAD_INPUT : EXIT_FINE;
}
