/* Runs the tool's commands within a fuzz target, and checks what they print. */
#pragma once

#include "common/base/buffer.h"

/* Puts `content` into a file in memory and gives its path. The next call replaces it. */
const char *tool_input_file(struct view content);

/* Calls `command` with the NULL-terminated `words`, and requires one of the exit codes.
 * What it printed on stdout is valid until the next call, and a NUL follows it. */
struct view tool_run(int (*command)(int argc, char **argv), const char *const *words);

/* Well-formed UTF-8 with no control character but the newline. */
void tool_require_text(struct view output);

/* One JSON object, or nothing. */
void tool_require_json(struct view output);

/* As text, but its JSON may have tabs as blank space. */
void tool_require_page(struct view output);
