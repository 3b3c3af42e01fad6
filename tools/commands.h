/* The subcommands. Each has a file here and a row in the table of main.c, which also answers
 * `jitlens COMMAND --help` and checks standard output for write errors. */
#pragma once

enum exit_code {
    EXIT_FINE = 0,
    EXIT_CHECK_FAILED = 1,
    EXIT_BAD_INPUT = 2 /* Bad usage, unreadable input or unwritable output. */
};

/* argv[0] is the command's name. The result is the exit code. */
int cmd_run(int argc, char **argv);
int cmd_cache(int argc, char **argv);
int cmd_report(int argc, char **argv);
int cmd_inspect(int argc, char **argv);
int cmd_extract(int argc, char **argv);
int cmd_warm(int argc, char **argv);
int cmd_diff(int argc, char **argv);
int cmd_doctor(int argc, char **argv);
int cmd_config(int argc, char **argv);

/* Prints "jitlens: " and the message as one line on stderr. Users' text may be part of it:
 * control characters are escaped. Returns EXIT_BAD_INPUT. */
int command_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Like command_error, and points to the help of `command`. */
int command_usage_error(const char *command, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
