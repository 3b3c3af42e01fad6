#include "tools/launch/child.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "tools/cli/errors.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_CANNOT_EXECUTE = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNAL_BASE = 128
};

/* The signal state that the program would have inherited if the tool were not in between. */
struct inheritance {
    sigset_t mask;
    struct sigaction on_child;
    pid_t parent;
};

/* Blocks the signals that we pass on: all but those of job control, which stop and continue the
 * whole process group anyway. */
static void take_signals(sigset_t *taken, struct inheritance *inheritance)
{
    sigfillset(taken);
    sigdelset(taken, SIGTSTP);
    sigdelset(taken, SIGTTIN);
    sigdelset(taken, SIGTTOU);
    sigdelset(taken, SIGCONT);
    sigprocmask(SIG_BLOCK, taken, &inheritance->mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inheritance->on_child);
    inheritance->parent = getpid();
}

static void die_with(pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        raise(SIGKILL);
}

static _Noreturn void become_program(char **argv, const struct inheritance *inheritance,
                                     int error_fd)
{
    /* SIGKILL cannot be passed on, and must not leave the program holding a GPU. */
    die_with(inheritance->parent);
    sigaction(SIGCHLD, &inheritance->on_child, NULL);
    sigprocmask(SIG_SETMASK, &inheritance->mask, NULL);
    execvp(argv[0], argv);
    int error = errno;
    file_write(error_fd, view_of(&error, sizeof(error)));
    _exit(EXIT_CANNOT_EXECUTE);
}

/* Gives 0 and sets *child, or else the errno that kept the program from starting. */
static int start(char **argv, const struct inheritance *inheritance, pid_t *child)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return errno;
    *child = fork();
    if (*child == 0)
        become_program(argv, inheritance, ends[1]);
    int error = *child < 0 ? errno : 0;
    close(ends[1]);
    if (read(ends[0], &error, sizeof(error)) > 0)
        waitpid(*child, NULL, 0);
    close(ends[0]);
    return error;
}

/* A launcher may hold an fcntl lock on an inherited file. Such a lock survives exec but not fork,
 * so it now belongs to the tool, and closing the file would drop it. */
static bool may_hold_record_lock(int fd)
{
    struct flock lock = {.l_type = F_WRLCK};
    return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK && lock.l_pid >= 0;
}

/* Closes our copies of inherited descriptors, so that a pipe ends when the program closes it. The
 * tool needs only stderr, for the summary. */
static void close_inherited(int kept)
{
    DIR *listing = opendir("/proc/self/fd");
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        uint64_t fd;
        if (text_parse_u64(view_of_string(entry->d_name), &fd) && fd != STDERR_FILENO &&
            (int)fd != kept && (int)fd != dirfd(listing) && !may_hold_record_lock((int)fd))
            close((int)fd);
    }
    closedir(listing);
}

/* Whether to pass a signal on. A terminal sends Ctrl-C and the like to its whole foreground group,
 * so the program already has those. A hang-up is the exception: it goes only to the session's
 * leader. */
static bool is_for_program(const siginfo_t *info, pid_t child)
{
    if (info->si_code != SI_KERNEL)
        return info->si_signo != SIGCHLD && info->si_pid != child;
    if (info->si_signo == SIGHUP)
        return getsid(0) == getpid();
    return info->si_signo != SIGINT && info->si_signo != SIGQUIT && info->si_signo != SIGWINCH;
}

static const char *cause_of_failed_start(const char *program, int error)
{
    if (error == ENOENT && !strchr(program, '/'))
        return "command not found";
    if (error == ENOENT && access(program, F_OK) == 0)
        return "its interpreter was not found; check its first line, also for a CRLF ending";
    return strerror(error);
}

struct child_end child_run(char **argv)
{
    sigset_t taken;
    struct inheritance inheritance;
    pid_t child = -1;
    take_signals(&taken, &inheritance);
    int error = start(argv, &inheritance, &child);
    if (error) {
        error_print("cannot run '%s': %s", argv[0], cause_of_failed_start(argv[0], error));
        return (struct child_end){.exit_code =
                                      error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE};
    }

    close_inherited(-1);

    /* As a container's first process we also inherit orphans, and so wait for any child. */
    int status = 0;
    for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) != child && ended >= 0;) {
        siginfo_t info;
        if (ended == 0 && sigwaitinfo(&taken, &info) > 0 && is_for_program(&info, child))
            kill(child, info.si_signo);
    }
    if (WIFSIGNALED(status))
        return (struct child_end){true, WTERMSIG(status), EXIT_SIGNAL_BASE + WTERMSIG(status)};
    return (struct child_end){true, 0, WEXITSTATUS(status)};
}

int child_end_likewise(struct child_end end)
{
    if (end.signal) {
        sigset_t only;
        sigemptyset(&only);
        sigaddset(&only, end.signal);
        prctl(PR_SET_DUMPABLE, 0); /* Our core file would replace the program's. */
        sigaction(end.signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        sigprocmask(SIG_UNBLOCK, &only, NULL);
        raise(end.signal);
    }
    return end.exit_code;
}

int child_run_tool(const char *const *argv)
{
    pid_t child;
    int status;
    bool exited =
        posix_spawn(&child, "/proc/self/exe", NULL, NULL, (char *const *)argv, environ) == 0 &&
        waitpid(child, &status, 0) == child && WIFEXITED(status);
    return exited ? WEXITSTATUS(status) : -1;
}

static void become_helper(pid_t parent, int *fd)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    die_with(parent);
    *fd = file_move_above_stdio(*fd);
    close_inherited(*fd);
    /* What a library prints must not reach a file that was given one of these numbers. */
    int null;
    while ((null = open("/dev/null", O_RDWR)) >= 0 && null <= STDERR_FILENO)
        continue;
    file_close(null);
}

static void exit_by_signal(int signal)
{
    _exit(EXIT_SIGNAL_BASE + signal);
}

/* A container's first process gets no signal for which it has no handler. Without one, a request to
 * stop during a helper's work would be lost, and the program would start after all. */
static void obey_as_first_process(int signal)
{
    struct sigaction action;
    if (getpid() == 1 && sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_DFL)
        sigaction(signal, &(struct sigaction){.sa_handler = exit_by_signal}, NULL);
}

pid_t child_fork_helper(int *fd)
{
    int ends[2];
    pid_t parent = getpid();
    obey_as_first_process(SIGTERM);
    obey_as_first_process(SIGINT);
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    pid_t pid = fork();
    *fd = ends[pid == 0];
    close(ends[pid != 0]);
    if (pid == 0)
        become_helper(parent, fd);
    if (pid < 0)
        close(*fd);
    return pid;
}

bool child_read_helper(int fd, void *answer, size_t size, int timeout_ms)
{
    bool has_answered = poll(&(struct pollfd){fd, .events = POLLIN}, 1, timeout_ms) == 1 &&
                        read(fd, answer, size) == (ssize_t)size;
    close(fd);
    return has_answered;
}
