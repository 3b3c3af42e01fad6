#include "common/base/cpus.h"

#include "common/base/cgroup.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>

enum {
    MAX_CPUS = 8192
};

unsigned cpus_allowed(void)
{
    cpu_set_t sets[MAX_CPUS / CPU_SETSIZE];
    int count = sched_getaffinity(0, sizeof(sets), sets) == 0 ? CPU_COUNT_S(sizeof(sets), sets) : 1;
    uint64_t quota = cgroup_cores(CGROUPS_OWN);
    return (unsigned)MIN((uint64_t)count, quota);
}

static void *wait_at_gate(void *gate)
{
    pthread_mutex_lock(gate);
    pthread_mutex_unlock(gate);
    return NULL;
}

/* How many of `count` threads could run at once. They take none of the host's signals. */
static unsigned try_threads(unsigned count)
{
    pthread_t *threads = calloc(count, sizeof(*threads));
    pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_mutex_lock(&gate);
    unsigned started = 0;
    while (threads && started < count &&
           pthread_create(&threads[started], NULL, wait_at_gate, &gate) == 0)
        started++;
    pthread_mutex_unlock(&gate);
    for (unsigned i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    free(threads);
    return started;
}

/* Each thread reserves a stack and an arena of malloc's. */
static bool has_address_space(unsigned threads)
{
    size_t size_bytes = (size_t)threads << 28;
    void *range = mmap(NULL, size_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return range != MAP_FAILED && munmap(range, size_bytes) == 0;
}

unsigned cpus_startable_threads(unsigned wanted)
{
    while (wanted > 1 && !has_address_space(wanted))
        wanted /= 2;
    unsigned startable = wanted > 1 ? try_threads(2 * wanted) / 2 : 1;
    return startable > 1 ? startable : 1;
}
