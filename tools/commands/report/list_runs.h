/* `jitlens report --runs`. */
#pragma once

#include "tools/logs/log_set.h"

/* Prints a line for each run among the logs, the latest last; or JSON. Gives an exit code. */
int list_runs(struct log_selection selection, bool wants_json);
