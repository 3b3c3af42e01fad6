/* The `process` record, which is the first of each log. */
#pragma once

#include "common/config/config.h"
#include "common/log/record.h"

/* Starts *record as the `process` record of the calling process. The log that compiler programs
 * share describes the topmost process under the preload instead. */
void log_process_describe(struct record *record, const struct config *config, bool is_for_programs);

/* A number that the processes of one run, host and rank have in common. */
uint64_t log_process_group(const struct config *config);
