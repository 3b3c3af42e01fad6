#include "shim/programs/supervisor.h"

#include "common/base/file.h"
#include "common/host/headroom.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

enum {
    MAX_COPIED_BYTES = 64 << 20,
    /* The heartbeat of a claim stops if this thread uses no CPU time, so the thread wakes often. */
    WAKE_UP_MS = 100
};

struct stream_shape supervisor_stream_shape(void)
{
    struct stat out;
    struct stat err;
    bool are_one = fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 &&
                   file_is_same(&out, &err);
    return (struct stream_shape){are_one, {isatty(STDOUT_FILENO), isatty(STDERR_FILENO)}};
}

/* A new terminal like the one at `model`, so that the compiler still colours its messages. */
static bool open_terminal(int model, int ends[2])
{
    struct termios modes;
    struct winsize size;
    ends[0] = file_open("/dev/ptmx", O_RDWR);
    if (ends[0] < 0 || ioctl(ends[0], TIOCSPTLCK, &(int){0}) != 0)
        return false;
    ends[1] = ioctl(ends[0], TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (ends[1] < 0 || tcgetattr(model, &modes) != 0)
        return false;
    modes.c_oflag &= ~(tcflag_t)OPOST; /* The real terminal does that, and it must be done once. */
    return tcsetattr(ends[1], TCSANOW, &modes) == 0 &&
           (ioctl(model, TIOCGWINSZ, &size) != 0 || ioctl(ends[1], TIOCSWINSZ, &size) == 0);
}

static bool open_channels(struct stream_shape shape, int ends[2][2])
{
    for (int i = 0; i < 3; i++)
        if (fcntl(i, F_GETFD) < 0) /* A descriptor of ours would take its place. */
            return false;
    for (int i = 0; i < (shape.are_one ? 1 : 2); i++)
        if (shape.is_terminal[i] ? !open_terminal(1 + i, ends[i]) : pipe2(ends[i], O_CLOEXEC) != 0)
            return false;
    return true;
}

/* Signals that stop a process are left to stop this one too, so that a shell sees the job stop. */
static sigset_t forwarded_signals(void)
{
    sigset_t signals;
    sigfillset(&signals);
    sigdelset(&signals, SIGTSTP);
    sigdelset(&signals, SIGTTIN);
    sigdelset(&signals, SIGTTOU);
    return signals;
}

static void become_child(pid_t parent, struct stream_shape shape, int ends[2][2])
{
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
        raise(SIGKILL);
    dup2(ends[0][1], STDOUT_FILENO);
    dup2(ends[shape.are_one ? 0 : 1][1], STDERR_FILENO);
}

enum supervisor_role supervisor_start(struct supervisor *supervisor)
{
    struct stream_shape shape = supervisor_stream_shape();
    int ends[2][2] = {{-1, -1}, {-1, -1}};
    sigset_t signals = forwarded_signals();
    sigset_t signals_before;
    struct sigaction on_child; /* If SIGCHLD is ignored, waitpid cannot tell the status. */
    sigprocmask(SIG_BLOCK, &signals, &signals_before);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child);

    pid_t parent = getpid();
    bool is_ready =
        headroom_for_thread() && headroom_for_descriptor() && open_channels(shape, ends);
    int signal_fd = is_ready ? signalfd(-1, &signals, SFD_CLOEXEC) : -1;
    pid_t child = signal_fd >= 0 ? fork() : -1;
    if (child == 0)
        become_child(parent, shape, ends);
    file_close(ends[0][1]);
    file_close(ends[1][1]);
    if (child > 0) {
        *supervisor = (struct supervisor){child, signal_fd,
                                          .streams = {{.fd = ends[0][0]}, {.fd = ends[1][0]}}};
        return SUPERVISOR_PARENT;
    }
    file_close(ends[0][0]);
    file_close(ends[1][0]);
    file_close(signal_fd);
    sigaction(SIGCHLD, &on_child, NULL);
    sigprocmask(SIG_SETMASK, &signals_before, NULL);
    return child == 0 ? SUPERVISOR_CHILD : SUPERVISOR_FAILED;
}

static void close_stream(struct supervised_stream *stream)
{
    file_close(stream->fd);
    stream->fd = -1;
}

/* If our own reader has gone, closing the stream lets the child meet the same broken pipe. */
static void pass_on_output(struct supervisor *supervisor, int index)
{
    struct supervised_stream *stream = &supervisor->streams[index];
    uint8_t bytes[16384];
    ssize_t size = read(stream->fd, bytes, sizeof(bytes));
    if (size <= 0) {
        close_stream(stream);
        return;
    }
    if (!file_write(1 + index, view_of(bytes, (size_t)size)) && errno == EPIPE) {
        supervisor->has_lost_output = true;
        close_stream(stream);
    }
    if (stream->copy.size < MAX_COPIED_BYTES)
        buffer_add(&stream->copy, view_of(bytes, (size_t)size));
    supervisor->has_lost_output |= stream->copy.failed || stream->copy.size >= MAX_COPIED_BYTES;
}

/* What a terminal sends has reached the child already. A SIGPIPE from our own write has not, and
 * would have ended the compiler. True if the child has ended. */
static bool handle_signal(struct supervisor *supervisor)
{
    struct signalfd_siginfo info;
    if (read(supervisor->signal_fd, &info, sizeof(info)) != sizeof(info))
        return false;
    if (info.ssi_signo == SIGCHLD)
        return waitpid(supervisor->child, &supervisor->status, WNOHANG) == supervisor->child;
    bool is_from_terminal = info.ssi_code == SI_KERNEL && info.ssi_signo != SIGALRM;
    if (!is_from_terminal)
        kill(supervisor->child, (int)info.ssi_signo);
    return false;
}

/* Once the child has ended, only what has been written is read: a step that it left behind may
 * keep the streams open. */
void supervisor_wait(struct supervisor *supervisor)
{
    for (bool has_ended = false;;) {
        struct pollfd watched[] = {
            {.fd = supervisor->streams[0].fd, .events = POLLIN},
            {.fd = supervisor->streams[1].fd, .events = POLLIN},
            {.fd = has_ended ? -1 : supervisor->signal_fd, .events = POLLIN}};
        if (poll(watched, 3, has_ended ? 0 : WAKE_UP_MS) == 0 && has_ended)
            return;
        for (int i = 0; i < 2; i++)
            if (watched[i].revents)
                pass_on_output(supervisor, i);
        if (watched[2].revents)
            has_ended = handle_signal(supervisor);
    }
}

_Noreturn void supervisor_end_as(int status)
{
    if (WIFSIGNALED(status)) {
        sigset_t only;
        sigemptyset(&only);
        sigaddset(&only, WTERMSIG(status));
        prctl(PR_SET_DUMPABLE, 0); /* The child's core dump is the one of interest. */
        signal(WTERMSIG(status), SIG_DFL);
        sigprocmask(SIG_UNBLOCK, &only, NULL);
        raise(WTERMSIG(status));
    }
    _exit(WEXITSTATUS(status));
}
