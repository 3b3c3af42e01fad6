/* The command that shows more of the very events that a report covered. */
#pragma once

#include "tools/report/report.h"

/* The words before "--json" or "--findings". */
const char *sequel_name(const struct report_request *request);

/* Adds a whole command for a shell, if a bare `jitlens report` may look in another folder. */
void sequel_add_command(struct buffer *out, const struct report_request *request);
