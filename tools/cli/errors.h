/* Exit codes, and messages on stderr. */
#pragma once

#include "common/base/reason.h"

enum exit_code {
    EXIT_FINE = 0,
    EXIT_CHECK_FAILED = 1,
    EXIT_BAD_INPUT = 2 /* Bad usage, unreadable input or unwritable output. */
};

/* Prints "jitlens: " and the message as one line. Control characters are escaped, so the message
 * may hold users' text. Like the next two, it returns EXIT_BAD_INPUT. */
int error_print(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Also points to the help of the command that is running. */
int error_in_usage(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Prints "cannot ACTION PATH: cause (reason)". */
int error_cannot(const char *action, const char *path, enum reason reason);

/* Names the command that is running, for error_in_usage. */
void error_set_command(const char *name);
