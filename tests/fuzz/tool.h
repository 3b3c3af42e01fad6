/* Runs the tool's report within a fuzz target, and checks what they print. */
#pragma once

#include "tools/commands/report/print.h"

/* Puts `content` into a file in memory and gives its path. The next call replaces it. */
const char *tool_input_file(struct view content);

/* Reports on the log at `path`, and requires one of the exit codes. What it printed is valid until
 * the next call, and a NUL follows it. */
struct view tool_report(const struct renderer *renderer, const char *path);

/* Well-formed UTF-8 with no control character but the newline. */
void tool_require_text(struct view output);

/* One JSON object, or nothing. */
void tool_require_json(struct view output);

/* As text, but its JSON may have tabs as blank space. */
void tool_require_page(struct view output);
