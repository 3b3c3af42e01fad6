/* The tool's own log of a run. It gives the report the wall time, and it marks the run as the
 * latest even if the program logs nothing. */
#pragma once

#include "common/config/config.h"

struct run_log {
    struct config config;      /* Borrows what it points to. */
    struct log_writer *writer; /* NULL in mode off. */
    uint64_t start_us, start_ns;
};

void run_log_begin(struct run_log *log, const struct config *config, char *run);
void run_log_end(struct run_log *log, int exit_code);
