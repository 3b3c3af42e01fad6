/* --fail-on: what a run must be free of. */
#pragma once

#include "tools/report/summary.h"

/* Adds the conditions in `list` to *conditions. Gives an exit code. */
int check_parse(const char *list, unsigned *conditions);

/* Names on stderr each condition that was met, and gives an exit code. Logs with gaps cannot show
 * that none was. */
int check_summary(unsigned conditions, const struct summary *summary,
                  const struct reading *reading);
