/* A child that has called exec always sends SIGCHLD to its parent. So the program's parent is a
 * go-between: a process that shares our memory, has its own descriptors, never calls exec and ends
 * with no signal. It needs thread-local storage, which it borrows from a thread that sleeps. */
#include "common/host/subprocess.h"

#include "common/base/file.h"
#include "common/host/thread.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

enum {
    STACK_BYTES = 128 * 1024
};

struct subprocess {
    char *const *argv;
    struct view input;
    uint8_t *stacks; /* The go-between's, then the program's until its exec. */
    pid_t parent;
    bool has_succeeded;
    struct view written[2]; /* Its stdout and stderr, mapped. */
};

/* A forked child may inherit too high a count. */
static _Atomic unsigned running_count;

/* These functions run on stacks that a sanitizer does not know. */
#define ON_OWN_STACK __attribute__((no_sanitize("address", "thread")))

ON_OWN_STACK static bool die_with(pid_t parent)
{
    return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent;
}

ON_OWN_STACK static int become_program(void *context)
{
    const struct subprocess *run = context;
    char *const no_variables[] = {NULL};
    if (die_with(run->parent) && chdir("/proc") == 0)
        execve(run->argv[0], run->argv, no_variables);
    return 127;
}

ON_OWN_STACK static bool make_descriptors(struct view input)
{
    struct rlimit limit;
    if (syscall(SYS_close_range, 0, ~0U, 0) != 0 && getrlimit(RLIMIT_NOFILE, &limit) == 0)
        for (rlim_t fd = 0; fd < limit.rlim_cur; fd++)
            syscall(SYS_close, fd);
    for (int fd = 0; fd < 3; fd++)
        if (syscall(SYS_memfd_create, "jitlens", 0) != fd)
            return false;
    return file_write(STDIN_FILENO, input) && lseek(STDIN_FILENO, 0, SEEK_SET) == 0;
}

ON_OWN_STACK static bool map_whole(int fd, struct view *content)
{
    off_t size = lseek(fd, 0, SEEK_END);
    void *data = size > 0 ? mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;
    if (data != MAP_FAILED)
        *content = view_of(data, (size_t)size);
    return size == 0 || data != MAP_FAILED;
}

ON_OWN_STACK static int go_between(void *context)
{
    struct subprocess *run = context;
    /* A group of its own keeps signals such as Ctrl-C from it; the host decides what they mean. */
    if (!die_with(run->parent) || setpgid(0, 0) != 0 || !make_descriptors(run->input))
        return 1;
    /* If SIGCHLD is ignored, as the host may have set, the exit status is lost. A zeroed action is
     * the default. The raw system call avoids libraries that wrap sigaction for the host. */
    const uint64_t default_action[4] = {0};
    syscall(SYS_rt_sigaction, SIGCHLD, default_action, NULL, sizeof(uint64_t));
    run->parent = getpid();
    int status = -1;
    pid_t program = clone(become_program, run->stacks + (size_t)2 * STACK_BYTES,
                          CLONE_VM | CLONE_VFORK | SIGCHLD, run);
    run->has_succeeded = program > 0 && waitpid(program, &status, 0) == program &&
                         map_whole(STDERR_FILENO, &run->written[1]) &&
                         map_whole(STDOUT_FILENO, &run->written[0]) && status == 0;
    return 0;
}

static void *lend_thread(void *context)
{
    struct subprocess *run = context;
    pid_t child = clone(go_between, run->stacks + STACK_BYTES, CLONE_VM, run);
    /* waitpid would use the storage that was lent, and CLONE_VFORK would delay Ctrl-Z. */
    if (child > 0)
        syscall(SYS_wait4, child, NULL, __WCLONE, NULL);
    return NULL;
}

static void take(struct view mapped, struct buffer *out)
{
    buffer_add(out, mapped);
    if (mapped.data)
        munmap((void *)mapped.data, mapped.size);
}

bool subprocess_run(char *const *argv, struct view input, struct buffer *output,
                    struct buffer *errors)
{
    struct subprocess run = {.argv = argv, .input = input, .parent = getpid()};
    run.stacks = mmap(NULL, (size_t)2 * STACK_BYTES, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (run.stacks == MAP_FAILED)
        return false;
    pthread_t thread;
    running_count++;
    if (thread_start(&thread, lend_thread, &run))
        pthread_join(thread, NULL);
    running_count--;
    munmap(run.stacks, (size_t)2 * STACK_BYTES);
    take(run.written[0], output);
    take(run.written[1], errors);
    return run.has_succeeded && !output->failed;
}

bool subprocess_is_running(void)
{
    return running_count > 0;
}
