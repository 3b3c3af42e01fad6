#include "common/host/cpus.h"

#include "common/host/cgroup.h"
#include "common/host/headroom.h"
#include "common/host/thread.h"

#include <sched.h>
#include <stdlib.h>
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

/* Starts up to `count` threads at once, and gives how many started. */
static unsigned try_threads(unsigned count)
{
    pthread_t *threads = calloc(count, sizeof(*threads));
    pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&gate);
    unsigned started = 0;
    while (threads && started < count && thread_start(&threads[started], wait_at_gate, &gate))
        started++;
    pthread_mutex_unlock(&gate);
    for (unsigned i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    free(threads);
    return started;
}

/* Starting real threads finds limits that cannot be read, such as a cgroup above ours. */
unsigned cpus_startable_threads(unsigned wanted)
{
    unsigned allowed = wanted > 1 ? headroom_threads(4 * wanted) / 4 : 1;
    unsigned startable = allowed > 1 ? try_threads(2 * allowed) / 2 : 1;
    return startable > 1 ? startable : 1;
}
