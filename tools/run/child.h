/* Runs a program so that whoever started us can treat us as that program. */
#pragma once

#include <stdbool.h>

struct child_end {
    bool started;
    int signal;    /* That killed it, or 0. */
    int exit_code; /* As a shell gives it: 126 or 127 if it did not start, or 128 + signal. */
};

/* Passes signals on until the program ends; they stay blocked afterwards, and only stderr and
 * locked files stay open. Prints why a program did not start. */
struct child_end child_run(char **argv);

/* Dies of the program's signal, or else gives its exit code. */
int child_end_likewise(struct child_end end);
