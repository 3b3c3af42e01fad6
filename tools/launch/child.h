/* Child processes of the tool. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct child_end {
    bool started;
    int signal;    /* That killed it, or 0. */
    int exit_code; /* As a shell gives it: 126 or 127 if it did not start, or 128 + signal. */
};

/* Runs a program so that whoever started the tool can treat the tool as that program: signals are
 * passed on until it ends. Afterwards they stay blocked, and of the inherited descriptors only
 * stderr and locked files are open. Prints why a program did not start. */
struct child_end child_run(char **argv);

/* Ends the tool with the signal that killed the program, or else gives the program's exit code. */
int child_end_likewise(struct child_end end);

/* Runs this tool again with `argv`, and waits. Gives its exit code, or -1 if it did not start or
 * was killed. */
int child_run_tool(const char *const *argv);

/* Like fork, for a helper of ours that dies with us and takes no signal. Of our descriptors it
 * keeps only stderr. *fd is a pipe, for the helper to write and for child_read_helper to read. */
pid_t child_fork_helper(int *fd);

/* Reads the helper's one answer, and closes the pipe. False if it died first, or after
 * `timeout_ms`, which may be -1. */
bool child_read_helper(int fd, void *answer, size_t size, int timeout_ms);
