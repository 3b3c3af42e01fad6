/* Times a program that uses no GPU, from its start to its exit, without and with a preload.
 *
 *   spawn PRELOAD PROGRAM ROUNDS
 *
 * Prints a line for each round: the two times, in nanoseconds. */
#include "common/base/clock.h"

#include <err.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static uint64_t time_process_ns(char *program)
{
    char *argv[] = {program, NULL};
    pid_t child;
    int status = 0;
    uint64_t start_ns = clock_monotonic_ns();
    if (posix_spawnp(&child, program, NULL, NULL, argv, environ) != 0 ||
        waitpid(child, &status, 0) != child || status != 0)
        errx(1, "%s failed", program);
    return clock_monotonic_ns() - start_ns;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(2, "usage: spawn PRELOAD PROGRAM ROUNDS");
    /* The loader would only warn, and both sides would time the same thing. */
    if (access(argv[1], R_OK) != 0)
        err(1, "%s", argv[1]);
    for (long rounds = strtol(argv[3], NULL, 10); rounds > 0; rounds--) {
        unsetenv("LD_PRELOAD");
        uint64_t plain_ns = time_process_ns(argv[2]);
        setenv("LD_PRELOAD", argv[1], 1);
        printf("%" PRIu64 " %" PRIu64 "\n", plain_ns, time_process_ns(argv[2]));
    }
    return 0;
}
