/* Runs a program from within a host that must not notice: the host gets no SIGCHLD, its waits find
 * no child, and no descriptor is opened in it or inherited from it. */
#pragma once

#include "common/base/buffer.h"

/* `argv` starts with an absolute path. The program gets an empty environment, a folder that it
 * cannot write, and `input` as a file on descriptor 0. What it writes to 1 and 2 is appended to
 * *output and *errors. False unless it exits with 0. It dies with this process. */
bool subprocess_run(char *const *argv, struct view input, struct buffer *output,
                    struct buffer *errors);

/* Whether any thread is within subprocess_run. */
bool subprocess_is_running(void);
