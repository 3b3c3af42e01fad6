/* The first record of a log. */
#pragma once

#include "common/base/config.h"
#include "common/log/record.h"

/* Starts *record as the `process` record of the calling process. */
void log_process_describe(struct record *record, const struct config *config);
