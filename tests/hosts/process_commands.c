/* What hosts do to a process: threads, forks, descriptors and limits. */
#include "tests/hosts/script.h"

#include "common/base/array.h"
#include "common/base/file.h"

#include <fcntl.h>
#include <fenv.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MAX_DESCRIPTORS = 256
};

struct task {
    struct host host;
    struct script script;
    pthread_t thread;
};

static struct task tasks[64];
static size_t task_count;
static struct task exit_task;

static void say_cleanup(const int *finished)
{
    if (!*finished)
        say("cleanup ran");
}

static void *run_task(void *argument)
{
    struct task *task = argument;
    __attribute__((cleanup(say_cleanup))) int finished = 0;
    script_run(&task->host, task->script);
    finished = 1; // NOLINT(clang-analyzer-deadcode.DeadStores): the cleanup reads it.
    return NULL;
}

COMMAND(thread)
{
    if (task_count == ARRAY_COUNT(tasks))
        give_up("so many threads");
    struct task *task = &tasks[task_count++];
    *task = (struct task){.host = *host, .script = block};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (pthread_attr_setstacksize(&attributes, (size_t)number(arguments[0]) * 1024) ||
        pthread_create(&task->thread, &attributes, run_task, task))
        give_up("a thread");
    pthread_attr_destroy(&attributes);
}

COMMAND(join)
{
    while (task_count) {
        void *result = NULL;
        pthread_join(tasks[--task_count].thread, &result);
        if (result)
            say("thread cancelled");
    }
}

COMMAND(request_cancel)
{
    pthread_cancel(pthread_self());
}

COMMAND(test_cancel)
{
    pthread_testcancel();
}

COMMAND(exit_thread)
{
    pthread_exit(NULL);
}

COMMAND(repeat)
{
    for (unsigned left = number(arguments[0]); left; left--)
        script_run(host, block);
}

COMMAND(until)
{
    while (access(arguments[0], F_OK) != 0)
        script_run(host, block);
}

/* As the first frame of a coroutine may be. The return address follows the frame pointer. */
COMMAND(without_caller)
{
    volatile uintptr_t *return_address = (uintptr_t *)__builtin_frame_address(0) + 1;
    uintptr_t saved = *return_address;
    *return_address = 16;
    script_run(host, block);
    *return_address = saved;
}

static pthread_mutex_t fork_mutex = PTHREAD_MUTEX_INITIALIZER;

static void lock_fork_mutex(void)
{
    pthread_mutex_lock(&fork_mutex);
}

static void unlock_fork_mutex(void)
{
    pthread_mutex_unlock(&fork_mutex);
}

COMMAND(lock_at_fork)
{
    pthread_atfork(lock_fork_mutex, unlock_fork_mutex, unlock_fork_mutex);
}

COMMAND(locked)
{
    lock_fork_mutex();
    script_run(host, block);
    unlock_fork_mutex();
}

COMMAND(in_child)
{
    pid_t child = fork();
    if (child == 0) {
        script_run(host, block);
        exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    say("child status %d", status);
}

COMMAND(replace_process)
{
    /* The brackets make room for the program's name and the final NULL. */
    block.words[-1] = realpath("/proc/self/exe", NULL);
    block.words[block.count] = NULL;
    if (block.words[-1])
        execv(block.words[-1], block.words - 1);
    give_up("exec");
}

COMMAND(raise_signal)
{
    raise((int)number(arguments[0]));
}

COMMAND(set_alarm)
{
    alarm(number(arguments[0]));
}

static void hang(int signal_number)
{
    (void)signal_number;
    for (;;)
        pause();
}

COMMAND(hang_on)
{
    signal((int)number(arguments[0]), hang);
}

static void run_exit_task(void)
{
    script_run(&exit_task.host, exit_task.script);
}

COMMAND(at_exit)
{
    exit_task = (struct task){.host = *host, .script = block};
    atexit(run_exit_task);
}

COMMAND(close_from)
{
    for (int fd = (int)number(arguments[0]); fd < MAX_DESCRIPTORS; fd++)
        close(fd);
}

COMMAND(require_closed)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) != -1)
            give_up("a standard descriptor, which is open again");
    }
}

COMMAND(occupy)
{
    for (int i = 0; i < 16; i++) {
        if (open(arguments[0], O_RDWR) < 0)
            give_up(arguments[0]);
    }
}

COMMAND(show_descriptors)
{
    for (int fd = STDERR_FILENO + 1; fd < MAX_DESCRIPTORS; fd++) {
        if (fcntl(fd, F_GETFD) != -1)
            say("descriptor %d at offset %ld", fd, (long)lseek(fd, 0, SEEK_CUR));
    }
}

COMMAND(show_file)
{
    struct buffer content = {0};
    if (!file_read(arguments[0], SIZE_MAX / 2, &content))
        give_up(arguments[0]);
    file_write(STDOUT_FILENO, buffer_view(&content));
    buffer_release(&content);
}

static volatile sig_atomic_t child_signals;

static void count_signal(int signal_number)
{
    (void)signal_number;
    child_signals++;
}

COMMAND(on_child)
{
    signal(SIGCHLD, strcmp(arguments[0], "ignore") == 0 ? SIG_IGN : count_signal);
}

COMMAND(reap_until)
{
    bool has_seen = false;
    while (access(arguments[0], F_OK) != 0)
        has_seen |= waitpid(-1, NULL, WNOHANG) != -1;
    say("%d signals, %s child", child_signals, has_seen ? "a" : "no");
}

COMMAND(touch)
{
    if (mknod(arguments[0], S_IFREG | 0600, 0) != 0)
        give_up(arguments[0]);
}

COMMAND(await)
{
    while (access(arguments[0], F_OK) != 0)
        usleep(2000);
}

static void set_limit(unsigned resource, const char *value)
{
    struct rlimit limit;
    getrlimit(resource, &limit);
    limit.rlim_cur = number(value);
    setrlimit(resource, &limit);
}

COMMAND(limit_file_size)
{
    set_limit(RLIMIT_FSIZE, arguments[0]);
}

COMMAND(limit_descriptors)
{
    set_limit(RLIMIT_NOFILE, arguments[0]);
}

COMMAND(round_down)
{
    fesetround(FE_DOWNWARD);
}

COMMAND(use_locale)
{
    if (!setlocale(LC_NUMERIC, arguments[0]))
        give_up(arguments[0]);
}

COMMAND(change_folder)
{
    if (chdir(arguments[0]) != 0)
        give_up(arguments[0]);
}

const struct command process_commands[] = {
    {"thread", 1, true, thread},                  /* Starts the block on a stack of so many KiB. */
    {"join", 0, false, join},                     /* Waits for all threads. */
    {"request_cancel", 0, false, request_cancel}, /* Of this thread. */
    {"test_cancel", 0, false, test_cancel},
    {"exit_thread", 0, false, exit_thread},
    {"repeat", 1, true, repeat},
    {"until", 1, true, until},                   /* Repeats until the file exists. */
    {"without_caller", 0, true, without_caller}, /* Under a frame that returns to nowhere. */
    {"lock_at_fork", 0, false, lock_at_fork},    /* Adds fork handlers that take a mutex. */
    {"locked", 0, true, locked},                 /* Under that mutex. */
    {"fork", 0, true, in_child},                 /* Waits for a child that runs the block. */
    {"exec", 0, true, replace_process},
    {"raise", 1, false, raise_signal},
    {"alarm", 1, false, set_alarm},
    {"hang_on", 1, false, hang_on}, /* A thread that gets this signal sleeps for good. */
    {"at_exit", 0, true, at_exit},
    {"close_from", 1, false, close_from},
    {"require_closed", 0, false, require_closed}, /* Descriptors 0, 1 and 2. */
    {"occupy", 1, false, occupy},                 /* Opens a file on the lowest free descriptors. */
    {"show_descriptors", 0, false, show_descriptors},
    {"show_file", 1, false, show_file},
    {"on_child", 1, false, on_child},     /* "count" or "ignore" SIGCHLD. */
    {"reap_until", 1, false, reap_until}, /* Waits for any child until the file exists. */
    {"touch", 1, false, touch},           /* Opens no descriptor. */
    {"await", 1, false, await},           /* Until the file exists. */
    {"limit_file_size", 1, false, limit_file_size},
    {"limit_descriptors", 1, false, limit_descriptors},
    {"round_down", 0, false, round_down},
    {"locale", 1, false, use_locale}, /* For numbers. */
    {"chdir", 1, false, change_folder},
    {0},
};
