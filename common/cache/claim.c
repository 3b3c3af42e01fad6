#include "common/cache/claim.h"

#include "common/base/clock.h"
#include "common/base/thread.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    BEATS_PER_TIMEOUT = 4,
    ROUNDS_PER_LOADER_CHECK = 100
};

static const uint64_t first_pause_ns = NS_PER_MS / 5;
static const uint64_t longest_local_pause_ns = 10 * NS_PER_MS;
static const uint64_t longest_remote_pause_ns = 250 * NS_PER_MS;
/* The processes that wait may have a shorter time-out than the holder. */
static const uint64_t longest_beat_ns = NS_PER_S;
static const uint64_t loader_patience_ns = NS_PER_S;

static uint64_t timeout_of(const struct claim *claim)
{
    return tiers_config(claim->tiers)->claim_timeout_ns;
}

/* Polls, because a blocking wait could end early only by a signal, and those are the host's. */
static void pause_a_little(struct claim *claim, uint64_t longest_ns)
{
    uint64_t start_ns = clock_monotonic_ns();
    clock_sleep_ns(MIN(first_pause_ns + claim->waited_ns / 8, longest_ns));
    claim->waited_ns += clock_monotonic_ns() - start_ns;
}

static void *beat(void *context)
{
    struct claim *claim = context;
    uint64_t interval_ns = MIN(timeout_of(claim) / BEATS_PER_TIMEOUT, longest_beat_ns);
    while (!thread_wait_until(&claim->stop, clock_monotonic_ns() + interval_ns)) {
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

static void enter_loader(struct errand *errand)
{
    (void)errand;
    Dl_info info;
    dladdr(&first_pause_ns, &info);
}

static void free_errand(struct errand *errand)
{
    free(errand);
}

/* A thread that waits within dlopen, in a constructor, holds a lock that a compile may need. */
static bool may_block_holder(const struct claim *claim)
{
    struct errand *errand =
        claim_file_is_held_by_this_process(&claim->file) ? calloc(1, sizeof(*errand)) : NULL;
    if (!errand)
        return false;
    errand->work = enter_loader;
    errand->release = free_errand;
    bool is_loader_free = errand_run(errand, loader_patience_ns);
    errand_drop(errand);
    return !is_loader_free;
}

/* Silence counts once it has outlasted a beat: the holder and this process may both have been
 * stopped, and just have gone on. */
static enum claim_file_state wait_for_file(struct claim *claim)
{
    uint64_t patience_ns = MIN(timeout_of(claim), 2 * longest_beat_ns);
    uint64_t silent_ns = 0;
    for (unsigned round = 1;; round++) {
        enum claim_file_state state = claim_file_try(&claim->file, timeout_of(claim));
        silent_ns = state == CLAIM_FILE_SILENT ? silent_ns + longest_local_pause_ns : 0;
        if (state == CLAIM_FILE_SILENT ? silent_ns > patience_ns : state != CLAIM_FILE_BUSY)
            return state;
        if (round % ROUNDS_PER_LOADER_CHECK == 0 && may_block_holder(claim))
            return CLAIM_FILE_UNAVAILABLE;
        pause_a_little(claim, longest_local_pause_ns);
    }
}

static bool take_file(struct claim *claim)
{
    enum claim_file_state state = open_file(claim) ? wait_for_file(claim) : CLAIM_FILE_UNAVAILABLE;
    claim->holder_was_silent = state == CLAIM_FILE_SILENT;
    return state == CLAIM_FILE_HELD;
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
    if (!take_file(claim)) {
        claim_release(claim);
        return;
    }
    sem_init(&claim->stop, 0, 0);
    claim->has_heartbeat = thread_start(&claim->heartbeat, beat, claim);
    struct remote *remote = tiers_remote(claim->tiers);
    if (remote)
        take_lease(claim, remote);
}

void claim_release(struct claim *claim)
{
    if (claim->has_heartbeat) {
        sem_post(&claim->stop);
        pthread_join(claim->heartbeat, NULL);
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
