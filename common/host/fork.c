#include "common/host/fork.h"

#include "common/base/array.h"
#include "common/base/clock.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

/* How long a fork waits for holders, which may be opening a library on a slow filesystem. */
static const uint64_t fork_patience_ns = 5 * NS_PER_S;
/* How long a hold waits for a fork, since a fork handler of the host's may need this thread. */
static const uint64_t holder_patience_ns = NS_PER_S;
static const uint64_t pause_ns = NS_PER_MS / 50;

static atomic_uint holders, waiters, forks;
static _Atomic uint64_t closed_until_ns;
static _Thread_local unsigned depth;

static void (*_Atomic resets[8])(void);
static atomic_uint reset_count;

static bool try_to_hold(void)
{
    holders++;
    if (forks == 0 || clock_monotonic_ns() >= closed_until_ns)
        return true;
    holders--;
    return false;
}

static void hold(void)
{
    if (depth++ > 0 || try_to_hold())
        return;
    waiters++;
    while (!try_to_hold())
        clock_sleep_ns(pause_ns);
    waiters--;
}

static void allow(void)
{
    if (--depth == 0)
        holders--;
}

static void call_in_child(void (*reset)(void))
{
    unsigned index = reset_count++;
    if (index < ARRAY_COUNT(resets))
        resets[index] = reset;
}

static void wait_for_at_most(const atomic_uint *count, unsigned most, uint64_t deadline_ns)
{
    while (*count > most && clock_monotonic_ns() < deadline_ns)
        clock_sleep_ns(pause_ns);
}

/* Threads that wait for a hold go first, or a stream of forks would starve them. The forking thread
 * is itself a holder if the fork comes from a signal handler or from a library that we open. */
static void before_fork(void)
{
    uint64_t deadline_ns = clock_monotonic_ns() + fork_patience_ns;
    wait_for_at_most(&waiters, 0, deadline_ns);
    closed_until_ns = deadline_ns;
    forks++;
    wait_for_at_most(&holders, depth > 0, deadline_ns);
    closed_until_ns = clock_monotonic_ns() + holder_patience_ns;
}

static void after_fork_in_parent(void)
{
    forks--;
}

static void after_fork_in_child(void)
{
    forks = 0;
    waiters = 0;
    holders = depth > 0;
    for (size_t i = 0; i < ARRAY_COUNT(resets); i++)
        if (resets[i])
            resets[i]();
}

static const struct fork_gate own_gate = {hold, allow, call_in_child};
static const struct fork_gate *_Atomic gate = &own_gate;

const struct fork_gate *fork_gate_install(void)
{
    static atomic_bool is_installed;
    if (!atomic_exchange(&is_installed, true)) {
        /* A holder may call malloc, so the allocator's fork handler must lock it only after our
         * wait. Handlers run in reverse order, and an allocator registers its own at first use. */
        void *volatile first_use = malloc(1);
        free(first_use);
        pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
    }
    return &own_gate;
}

void fork_gate_share(const struct fork_gate *other)
{
    gate = other;
}

void fork_hold(void)
{
    gate->hold();
}

void fork_allow(void)
{
    gate->allow();
}

void fork_call_in_child(void (*reset)(void))
{
    gate->call_in_child(reset);
}
