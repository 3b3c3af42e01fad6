#include "tools/run/child.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "tools/commands.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_CANNOT_EXECUTE = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNAL_BASE = 128
};

/* What the program would have had without us in between. */
struct inheritance {
    sigset_t mask;
    struct sigaction on_child;
    pid_t parent;
};

/* Takes all signals but those of job control, which stop and continue the whole group. */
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

static _Noreturn void become_program(char **argv, const struct inheritance *inheritance,
                                     int error_fd)
{
    /* SIGKILL cannot be passed on, and must not leave the program holding a GPU. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != inheritance->parent)
        raise(SIGKILL);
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

/* A launcher's record lock survives exec but not fork, so it is ours, and a close would drop it. */
static bool may_hold_record_lock(int fd)
{
    struct flock lock = {.l_type = F_WRLCK};
    return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK && lock.l_pid >= 0;
}

/* So that a pipe ends when the program closes it. Only stderr is needed, for the summary. */
static void close_inherited(void)
{
    DIR *listing = opendir("/proc/self/fd");
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        uint64_t fd;
        if (text_parse_u64(view_of_string(entry->d_name), &fd) && fd != STDERR_FILENO &&
            (int)fd != dirfd(listing) && !may_hold_record_lock((int)fd))
            close((int)fd);
    }
    closedir(listing);
}

/* A terminal signals its whole foreground group, so the program has Ctrl-C already. Only a hang-up
 * goes to the session's leader alone. */
static bool is_for_program(const siginfo_t *info, pid_t child)
{
    if (info->si_code != SI_KERNEL)
        return info->si_signo != SIGCHLD && info->si_pid != child;
    if (info->si_signo == SIGHUP)
        return getsid(0) == getpid();
    return info->si_signo != SIGINT && info->si_signo != SIGQUIT && info->si_signo != SIGWINCH;
}

struct child_end child_run(char **argv)
{
    sigset_t taken;
    struct inheritance inheritance;
    pid_t child = -1;
    take_signals(&taken, &inheritance);
    int error = start(argv, &inheritance, &child);
    if (error) {
        bool is_unknown = error == ENOENT && !strchr(argv[0], '/');
        command_error("cannot run '%s': %s", argv[0],
                      is_unknown ? "command not found" : strerror(error));
        return (struct child_end){.exit_code =
                                      error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE};
    }

    close_inherited();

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
