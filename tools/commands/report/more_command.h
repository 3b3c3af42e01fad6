/* The command that shows more of the very events that a report covered. */
#pragma once

#include "tools/commands/report/print.h"

/* The words before "--json" or "--findings". */
const char *more_command_name(const struct report_request *request);

/* Adds a whole command for a shell, if a bare `jitlens report` may look in another folder. */
void more_command_add_command(struct buffer *out, const struct report_request *request);
