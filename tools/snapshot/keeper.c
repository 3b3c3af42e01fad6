#include "tools/snapshot/keeper.h"

#include "common/base/file.h"
#include "tools/launch/child.h"
#include "tools/snapshot/arch.h"
#include "tools/snapshot/scan.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

/* Tells the keeper that the program has ended. A real-time signal merges with no other. */
#define FINISH_SIGNAL SIGRTMIN

enum {
    PAUSE_PER_SCAN = 200 /* So watching takes at most 0.5% of a core. */
};

static const uint64_t quiet_ns = 5 * NS_PER_S;
/* Caches that never go quiet are saved this often, and so a failed save is repeated. */
static const uint64_t longest_delay_ns = 300 * NS_PER_S;

/* False if the program ended within that time, as a signal from our parent tells. A signal without
 * a sender counts too, since the kernel drops that detail once `ulimit -i` is reached. */
static bool pause_while_running(uint64_t pause_ns)
{
    sigset_t finish;
    siginfo_t info;
    sigemptyset(&finish);
    sigaddset(&finish, FINISH_SIGNAL);
    struct timespec pause = {(time_t)(pause_ns / NS_PER_S), (long)(pause_ns % NS_PER_S)};
    return sigtimedwait(&finish, &info, &pause) < 0 || (info.si_pid && info.si_pid != getppid());
}

/* It differs after any file has changed. */
static uint64_t state_of_caches(const struct snapshot *snapshot)
{
    struct snapshot_result ignored = {0};
    struct file_list found;
    scan_caches(snapshot, &found, &ignored);
    uint64_t state = files_size_bytes(found);
    for (size_t i = 0; i < found.count; i++)
        state += found.items[i].changed_ns;
    free(found.items);
    return state;
}

/* Gives whether all went well. */
static bool save(struct snapshot *snapshot, struct log_writer *log, bool is_last)
{
    struct snapshot_result result = snapshot_save(snapshot);
    if (is_last || result.has_tier || result.reason)
        result_log(&result, log);
    free(result.caches);
    return !result.reason;
}

static void save_while_running(struct snapshot *snapshot, struct log_writer *log)
{
    uint64_t seen = 0;
    uint64_t saved = 0;
    uint64_t saved_at_ns = clock_monotonic_ns();
    bool has_failed = false;
    for (uint64_t pause_ns = quiet_ns; pause_while_running(pause_ns);) {
        waitpid(-1, NULL, WNOHANG); /* The process that asked the driver. */
        uint64_t start_ns = clock_monotonic_ns();
        uint64_t state = state_of_caches(snapshot);
        pause_ns = MAX(quiet_ns, (clock_monotonic_ns() - start_ns) * PAUSE_PER_SCAN);
        bool is_overdue = start_ns - saved_at_ns > longest_delay_ns;
        if (state == saved && !has_failed) {
            saved_at_ns = start_ns;
        } else if (is_overdue || (state == seen && state != saved)) {
            has_failed = !save(snapshot, log, false);
            saved = state;
            saved_at_ns = clock_monotonic_ns();
        }
        seen = state;
    }
}

static void log_failure(const struct config *config, bool is_save, enum reason reason)
{
    struct snapshot_result result =
        result_begin((struct snapshot_id){.name = config->snapshot}, is_save);
    struct log_writer *log = log_writer_open(config);
    result_fail(&result, reason);
    result_log(&result, log);
    log_writer_close(log);
}

/* Tells the parent that the program may start, and whether a save will follow. */
static void announce(int fd, bool will_save)
{
    file_write(fd, view_of(&will_save, sizeof(will_save)));
    close(fd);
}

static void keep(const struct config *config, int ready_fd)
{
    uint64_t start_ns = clock_monotonic_ns();
    struct snapshot_id id = {config->snapshot, arch_of_machine()};
    uint64_t arch_ns = clock_monotonic_ns() - start_ns;
    if (!id.arch) {
        log_failure(config, false, REASON_UNKNOWN_ARCH);
        announce(ready_fd, false);
        return;
    }
    struct store *store = store_open(config);
    struct log_writer *log = log_writer_open(config);
    struct snapshot snapshot;
    snapshot_open(&snapshot, id, config, store);
    struct snapshot_result restored = snapshot_restore(&snapshot);
    result_add_arch_time(&restored, arch_ns);
    result_log(&restored, log);
    free(restored.caches);

    announce(ready_fd, config->mode == MODE_CACHE);
    if (config->mode == MODE_CACHE) {
        save_while_running(&snapshot, log);
        save(&snapshot, log, true);
    }
    snapshot_close(&snapshot);
    log_writer_close(log);
    store_close(store);
}

void keeper_start(struct keeper *keeper, const struct config *config, char *run)
{
    *keeper = (struct keeper){.config = *config};
    keeper->config.run = run;
    if (!config->snapshot || (config->mode != MODE_CACHE && config->mode != MODE_READONLY))
        return;
    caches_turn_on();
    int fd;
    pid_t pid = child_fork_helper(&fd);
    if (pid == 0) {
        keep(&keeper->config, fd);
        _exit(0);
    }
    bool will_save = false;
    if (pid < 0 || !child_read_helper(fd, &will_save, sizeof(will_save), -1))
        log_failure(&keeper->config, false, REASON_SNAPSHOT_INTERRUPTED);
    keeper->pid = will_save ? pid : 0;
}

/* Only Ctrl-C cuts a save short. A launcher may well send SIGTERM twice, and SIGKILL follows. */
static bool finish_and_wait(pid_t pid)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigtimedwait(&signals, NULL, &(struct timespec){0}); /* The one that ended the program. */
    sigaddset(&signals, SIGCHLD);
    if (kill(pid, FINISH_SIGNAL) != 0)
        return false;
    int status = 0;
    pid_t ended;
    while ((ended = waitpid(pid, &status, WNOHANG)) == 0) {
        siginfo_t info;
        if (sigwaitinfo(&signals, &info) == SIGINT && info.si_code == SI_KERNEL)
            kill(pid, SIGKILL);
    }
    return ended == pid && status == 0;
}

void keeper_finish(struct keeper *keeper)
{
    if (!keeper->pid)
        return;
    bool is_alive = waitpid(keeper->pid, NULL, WNOHANG) == 0;
    if (!is_alive || !finish_and_wait(keeper->pid))
        log_failure(&keeper->config, true, REASON_SNAPSHOT_INTERRUPTED);
}
