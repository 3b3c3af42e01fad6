/* Tells what became of an agenda. */
#pragma once

#include "tools/warm/agenda.h"

struct outcome {
    const struct agenda *agenda;
    uint64_t elapsed_ns;
    bool is_dry_run, is_replay;
    bool lacks_input; /* A path could not be read. */
};

/* These give EXIT_CHECK_FAILED if a task failed. */
int outcome_print_text(const struct outcome *outcome);
int outcome_print_json(const struct outcome *outcome);
