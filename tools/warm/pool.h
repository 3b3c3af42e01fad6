/* Runs the waiting tasks of an agenda, in order, each in a process of its own. */
#pragma once

#include "tools/progress.h"
#include "tools/warm/agenda.h"

struct pool_limits {
    unsigned cores;
    uint64_t memory_bytes; /* A task that needs more runs alone. */
};

/* Gives the signal that interrupted it, or 0. Tasks that did not end are then still waiting. */
int pool_run(struct agenda *agenda, struct pool_limits limits, enum progress_mode progress_mode);
