#include "tools/commands/warm/pool.h"

#include "common/base/clock.h"
#include "tools/commands/warm/worker.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    BAR_CELLS = 20,
    /* A compile has serial phases, so it gets threads for this many times its share of the work. */
    THREADS_PER_SHARE = 3,
    /* One-thread compiles run at low priority: they use the cores that a larger compile leaves idle
     * in its serial phases, and must not slow it. */
    FILLER_NICENESS = 10
};

/* In memory that the workers share. */
struct slot {
    struct task *task; /* NULL while it is free. */
    pid_t worker;
    uint64_t memory_bytes;
    struct task_outcome outcome;
    struct source_folder source_folder; /* The pool removes it, since the worker may be killed. */
};

struct pool {
    struct task_list *list;
    struct pool_limits limits;
    sigset_t signals_before;
    struct slot *slots; /* One for each core. */
    size_t next, running, ended, total;
    uint64_t memory_bytes;
    uint64_t total_ns, left_ns; /* Of the tasks' costs. */
};

/* Fitted to the peak memory of ptxas 13.0 on Thrust's sort, and of NVRTC on CUB. */
static uint64_t guess_memory(const struct task *task, unsigned threads)
{
    return task->compiler ? (48U << 20) + task->size_bytes * (40 + 5 * threads) : 400U << 20;
}

static unsigned choose_threads(const struct pool *pool, const struct task *task)
{
    double share = (double)task->cost_ns / (double)(pool->left_ns + 1);
    double cores = share * pool->limits.cores;
    /* Threads cost extra work, which pays only for a task that would otherwise end last. */
    unsigned threads = cores < 0.75 ? 1 : 1 + (unsigned)(THREADS_PER_SHARE * cores);
    unsigned useful = ptx_job_useful_threads(&(struct image_entry){.size_bytes = task->size_bytes});
    threads = threads < useful ? threads : useful;
    threads = threads < pool->limits.cores ? threads : pool->limits.cores;
    while (threads > 1 && guess_memory(task, threads) > pool->limits.memory_bytes)
        threads--;
    return threads;
}

static _Noreturn void work(const struct pool *pool, struct slot *slot, unsigned threads)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, &pool->signals_before, NULL);
    if (slot->task->compiler && threads == 1)
        (void)!nice(FILLER_NICENESS);
    if (slot->task->compiler)
        worker_compile_ptx(pool->list, slot->task, threads, &slot->outcome);
    else
        worker_replay_nvrtc(pool->list, slot->task, &slot->source_folder, &slot->outcome);
    _exit(0);
}

static void end_task(struct pool *pool, struct slot *slot)
{
    slot->task->outcome = slot->outcome;
    source_folder_remove(&slot->source_folder);
    pool->left_ns -= slot->task->cost_ns;
    pool->memory_bytes -= slot->memory_bytes;
    pool->running--;
    pool->ended++;
    slot->task = NULL;
}

/* False if it has to wait for memory. */
static bool start_task(struct pool *pool, struct task *task)
{
    unsigned threads = choose_threads(pool, task);
    uint64_t memory_bytes = guess_memory(task, threads);
    if (pool->running && pool->memory_bytes + memory_bytes > pool->limits.memory_bytes)
        return false;
    struct slot *slot = pool->slots;
    while (slot->task)
        slot++;
    *slot = (struct slot){.task = task, .memory_bytes = memory_bytes, .outcome = task->outcome};
    pool->memory_bytes += memory_bytes;
    pool->running++;
    pid_t worker = fork();
    if (worker == 0)
        work(pool, slot, threads);
    slot->worker = worker;
    if (worker < 0) {
        task_fail(&slot->outcome, "cannot start a process: %s", strerror(errno));
        end_task(pool, slot);
    }
    return true;
}

static void start_tasks(struct pool *pool)
{
    for (; pool->next < pool->list->count && pool->running < pool->limits.cores; pool->next++) {
        struct task *task = &pool->list->tasks[pool->next];
        if (task->outcome.state == TASK_WAITING && !start_task(pool, task))
            return;
    }
}

static void collect(struct pool *pool, bool is_interrupted)
{
    for (struct slot *slot = pool->slots; slot < pool->slots + pool->limits.cores; slot++) {
        int status = 0;
        if (slot->task && is_interrupted)
            kill(slot->worker, SIGKILL);
        if (!slot->task || waitpid(slot->worker, &status, is_interrupted ? 0 : WNOHANG) == 0)
            continue;
        if (slot->outcome.state == TASK_WAITING && !is_interrupted)
            task_fail(&slot->outcome, "the compiler died: %s",
                      WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it called exit");
        end_task(pool, slot);
    }
}

static void show_progress(const struct pool *pool, struct progress *progress)
{
    static const char full[] = "####################";
    double done = 1 - (double)pool->left_ns / (double)(pool->total_ns + 1);
    const struct slot *slot = pool->slots;
    while (!slot->task)
        slot++;
    progress_show(progress, slot->task->label, "[%-*.*s] %zu of %zu", BAR_CELLS,
                  (int)(done * BAR_CELLS), full, pool->ended, pool->total);
}

static int supervise(struct pool *pool, const sigset_t *signals, struct progress *progress)
{
    for (start_tasks(pool); pool->running; start_tasks(pool)) {
        show_progress(pool, progress);
        int number = sigtimedwait(signals, NULL, &(struct timespec){.tv_nsec = 100 * NS_PER_MS});
        bool is_interrupted = number > 0 && number != SIGCHLD;
        collect(pool, is_interrupted);
        if (is_interrupted)
            return number;
    }
    return 0;
}

/* One that is ignored, as under nohup, stays so. */
static void add_unless_ignored(sigset_t *signals, int number)
{
    struct sigaction action;
    if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
        sigaddset(signals, number);
}

int pool_run(struct task_list *list, struct pool_limits limits, enum progress_mode progress_mode)
{
    struct pool pool = {.list = list, .limits = limits};
    for (size_t i = 0; i < list->count; i++) {
        pool.total += list->tasks[i].outcome.state == TASK_WAITING;
        pool.total_ns += list->tasks[i].cost_ns;
    }
    pool.left_ns = pool.total_ns;
    size_t slot_bytes = limits.cores * sizeof(*pool.slots);
    pool.slots = mmap(NULL, slot_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (pool.slots == MAP_FAILED) {
        list->error = errno;
        return 0;
    }
    sigset_t signals;
    sigemptyset(&signals);
    signal(SIGCHLD, SIG_DFL);
    const int numbers[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < sizeof(numbers) / sizeof(numbers[0]); i++)
        add_unless_ignored(&signals, numbers[i]);
    sigprocmask(SIG_BLOCK, &signals, &pool.signals_before);

    struct progress progress;
    progress_init(&progress, progress_mode);
    int interruption = supervise(&pool, &signals, &progress);
    progress_clear(&progress);
    sigprocmask(SIG_SETMASK, &pool.signals_before, NULL);
    munmap(pool.slots, slot_bytes);
    return interruption;
}
