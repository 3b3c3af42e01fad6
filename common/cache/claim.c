/* An NVRTC compile claims its source and options, since its headers are not known in advance. A
 * link claims each of its calls in turn. */
#include "common/cache/claim.h"

#include "common/base/clock.h"
#include "common/host/headroom.h"
#include "common/host/loader.h"
#include "common/host/subprocess.h"
#include "common/host/thread.h"

#include <sys/param.h>

enum {
    BEATS_PER_TIMEOUT = 4,
    IDLE_TIMEOUTS = 10
};

static const uint64_t first_pause_ns = NS_PER_MS / 5;
static const uint64_t longest_local_pause_ns = 10 * NS_PER_MS;
static const uint64_t longest_remote_pause_ns = 250 * NS_PER_MS;
/* A waiter may have a shorter timeout than the holder, so beats are never further apart. */
static const uint64_t longest_beat_ns = NS_PER_S;
static const uint64_t max_loader_wait_ns = NS_PER_S;

static uint64_t timeout_of(const struct claim *claim)
{
    return tiers_config(claim->tiers)->claim_timeout_ns;
}

/* Waiters poll. Only a signal could end a blocking wait early, and signals belong to the host. */
static void pause_a_little(struct claim *claim, uint64_t longest_ns)
{
    uint64_t start_ns = clock_monotonic_ns();
    clock_sleep_ns(MIN(first_pause_ns + claim->waited_ns / 8, longest_ns));
    claim->waited_ns += clock_monotonic_ns() - start_ns;
}

/* The CPU times that the heartbeat read at its last beat. */
struct progress {
    uint64_t holder_cpu_ns, process_cpu_ns;
    uint64_t idle_ns; /* Since the holder's own thread last ran. */
};

/* A hung compile uses no CPU time. While the holder's own thread is idle, its workers or a ptxas
 * may be working. But that time could also be the host's, so it counts only for a while. */
static bool is_working(const struct claim *claim, struct progress *last, uint64_t interval_ns)
{
    struct progress now = {.holder_cpu_ns = clock_read_ns(claim->holder_cpu_clock),
                           .process_cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID)};
    if (now.holder_cpu_ns == last->holder_cpu_ns)
        now.idle_ns = last->idle_ns + interval_ns;
    bool others_work =
        now.process_cpu_ns - last->process_cpu_ns > interval_ns / 100 || subprocess_is_running();
    *last = now;
    return now.idle_ns == 0 || (others_work && now.idle_ns / IDLE_TIMEOUTS < timeout_of(claim));
}

static void *run_heartbeat(void *context)
{
    struct claim *claim = context;
    uint64_t interval_ns = MIN(timeout_of(claim) / BEATS_PER_TIMEOUT, longest_beat_ns);
    struct progress progress = {0};
    sem_post(&claim->has_begun);
    while (!thread_wait_until(&claim->stop, clock_monotonic_ns() + interval_ns)) {
        if (!is_working(claim, &progress, interval_ns))
            continue;
        claim_file_show_life(&claim->file);
        if (claim->has_lease)
            remote_renew_lease(tiers_remote(claim->tiers), claim->key, claim->file.token);
    }
    return NULL;
}

static bool open_file(struct claim *claim)
{
    const char *root = store_root(tiers_store(claim->tiers));
    claim->is_open = true;
    while (claim->waited_ns < claim->grace_ns) {
        if (claim_file_open(&claim->file, root, claim->key, false))
            return true;
        claim_file_close(&claim->file);
        if (!store_describe(tiers_store(claim->tiers), claim->key, &(struct store_details){0}))
            return false;
        pause_a_little(claim, longest_local_pause_ns);
    }
    return claim_file_open(&claim->file, root, claim->key, true);
}

/* The holder's compile may need the dynamic loader's lock, which our caller may be holding. */
static bool may_block_holder(const struct claim *claim)
{
    return claim_file_is_held_by_this_process(&claim->file) && (loader_is_ours() || !loader_wait());
}

/* A holder counts as silent only after it has had time for another heartbeat. Both processes may
 * have been stopped, as by Ctrl-Z, and have only just been resumed. */
static enum claim_file_state wait_for_file(struct claim *claim)
{
    uint64_t max_silence_ns = MIN(timeout_of(claim), 2 * longest_beat_ns);
    uint64_t silent_ns = 0;
    for (;;) {
        enum claim_file_state state = claim_file_try(&claim->file, timeout_of(claim));
        silent_ns = state == CLAIM_FILE_SILENT ? silent_ns + longest_local_pause_ns : 0;
        if (state == CLAIM_FILE_SILENT ? silent_ns > max_silence_ns : state != CLAIM_FILE_BUSY)
            return state;
        if (claim->waited_ns > max_loader_wait_ns && may_block_holder(claim))
            return CLAIM_FILE_UNAVAILABLE;
        pause_a_little(claim, longest_local_pause_ns);
    }
}

static enum claim_file_state take_file(struct claim *claim)
{
    enum claim_file_state state = open_file(claim) ? wait_for_file(claim) : CLAIM_FILE_UNAVAILABLE;
    claim->holder_was_silent = state == CLAIM_FILE_SILENT;
    return state;
}

/* A thread allocates as it begins. If the holder forks next, under an allocator that has no fork
 * handlers, its child would inherit a held lock. So this waits until the thread has begun. */
void claim_keep_alive(struct claim *claim)
{
    if (!claim->is_open || claim->has_heartbeat)
        return;
    sem_init(&claim->has_begun, 0, 0);
    sem_init(&claim->stop, 0, 0);
    claim->has_heartbeat = headroom_for_thread() &&
                           pthread_getcpuclockid(pthread_self(), &claim->holder_cpu_clock) == 0 &&
                           thread_start(&claim->heartbeat, run_heartbeat, claim);
    if (claim->has_heartbeat)
        thread_wait_until(&claim->has_begun, clock_monotonic_ns() + longest_beat_ns);
}

static void take_lease(struct claim *claim, struct remote *remote)
{
    enum lease_state state;
    while ((state = remote_lease(remote, claim->key, claim->file.token)) == LEASE_TAKEN)
        pause_a_little(claim, longest_remote_pause_ns);
    claim->has_lease = state == LEASE_HELD;
}

void claim_take(struct claim *claim)
{
    if (!headroom_for_descriptor() || take_file(claim) != CLAIM_FILE_HELD) {
        claim_release(claim);
        return;
    }
    struct remote *remote = tiers_remote(claim->tiers);
    /* The wait for a remote's lease may be long, so the heartbeat cannot wait for the fork. */
    if (remote || !claim->holder_forks)
        claim_keep_alive(claim);
    if (remote)
        take_lease(claim, remote);
}

void claim_take_turn(struct claim *claim)
{
    enum claim_file_state state;
    while ((state = take_file(claim)) == CLAIM_FILE_FINISHED)
        claim_release(claim);
    if (state == CLAIM_FILE_HELD)
        claim_keep_alive(claim);
}

void claim_release(struct claim *claim)
{
    if (claim->has_heartbeat) {
        sem_post(&claim->stop);
        pthread_join(claim->heartbeat, NULL);
        sem_destroy(&claim->has_begun);
        sem_destroy(&claim->stop);
    }
    if (claim->has_lease)
        remote_end_lease(tiers_remote(claim->tiers), claim->key, claim->file.token);
    if (claim->is_open)
        claim_file_close(&claim->file);
    claim->has_heartbeat = false;
    claim->has_lease = false;
    claim->is_open = false;
}

unsigned claim_share_of(struct tiers *tiers, unsigned cores)
{
    unsigned holders = claim_file_count_rivals(store_root(tiers_store(tiers)));
    return holders > 1 ? (cores + holders - 1) / holders : cores;
}
