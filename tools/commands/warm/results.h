/* Tells what became of a task list. */
#pragma once

#include "tools/commands/warm/task_list.h"

struct results {
    const struct task_list *list;
    uint64_t elapsed_ns;
    bool is_dry_run, is_replay;
    bool lacks_input; /* A path could not be read. */
    bool lists_all;   /* A dry run lists each compile, however many there are. */
};

/* These give EXIT_CHECK_FAILED if a task failed. */
int results_print_text(const struct results *results);
int results_print_json(const struct results *results);
