/* Runs the waiting tasks of a task list, in order, each in a process of its own. */
#pragma once

#include "tools/cli/progress.h"
#include "tools/commands/warm/task_list.h"

struct pool_limits {
    unsigned cores;
    uint64_t memory_bytes; /* A task that needs more runs alone. */
};

/* Gives the signal that interrupted it, or 0. Tasks that did not end are then still waiting. */
int pool_run(struct task_list *list, struct pool_limits limits, enum progress_mode progress_mode);
