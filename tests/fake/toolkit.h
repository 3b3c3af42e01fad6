/* Runs the toolkit's real programs. */
#pragma once

#include "common/base/buffer.h"

struct tool_output {
    struct buffer cubin;
    struct buffer log;
    unsigned runs; /* How many programs ran for it. */
};

/* Runs "ptxas" or "nvlink" with the blank-separated `options` on files that hold `inputs` and end
 * in `suffix`, and appends to *output. False when the program fails. */
bool toolkit_run(const char *program, struct view options, const struct buffer *inputs,
                 size_t input_count, const char *suffix, struct tool_output *output);

void tool_output_release(struct tool_output *output);
