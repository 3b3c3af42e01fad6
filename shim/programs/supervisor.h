/* Runs the real compiler in a child, while this process stands in for it: it passes on the child's
 * output and keeps a copy, forwards signals, and ends as the child ended. */
#pragma once

#include "common/base/buffer.h"

#include <signal.h>

struct supervised_stream {
    int fd; /* From which we read what the child writes; -1 once it has ended. */
    struct buffer copy;
};

struct supervisor {
    pid_t child;
    int signal_fd;
    struct supervised_stream streams[2]; /* stdout and stderr. If they are one, only the first. */
    bool has_lost_output;
    int status; /* As waitpid gives it. */
};

/* What a compiler can find out about stdout and stderr, and may shape its messages by. */
struct stream_shape {
    bool are_one; /* As after 2>&1. */
    bool is_terminal[2];
};

struct stream_shape supervisor_stream_shape(void);

enum supervisor_role {
    SUPERVISOR_FAILED, /* Nothing has changed. */
    SUPERVISOR_PARENT,
    SUPERVISOR_CHILD
};

/* Forks. The child goes on to the compiler's main. */
enum supervisor_role supervisor_start(struct supervisor *supervisor);

/* Returns when the child has ended, and its output has been passed on. */
void supervisor_wait(struct supervisor *supervisor);

/* Ends this process with the exit code or the signal in a `status` of waitpid. */
_Noreturn void supervisor_end_as(int status);
