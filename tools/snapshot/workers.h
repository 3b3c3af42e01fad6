/* Packs are moved on several threads, since one would mostly wait for the remote or the disk. */
#pragma once

#include "common/cache/tiers.h"
#include "common/host/thread.h"
#include "tools/snapshot/index.h"

enum {
    WORKER_COUNT = 4 /* Each holds up to four packs' worth of memory. */
};

/* Runs `work` on this thread and on as many more as can be started, and waits for them all.
 * They share one link to the remote, so each request also gets the time for the others' packs. */
static inline void workers_run(struct tiers *tiers, void *(*work)(void *context), void *context)
{
    struct remote *remote = tiers_remote(tiers);
    if (remote)
        remote->extra_timeout_ns = (uint64_t)(WORKER_COUNT - 1) * CHUNK_BYTES * REMOTE_NS_PER_BYTE;
    pthread_t threads[WORKER_COUNT - 1];
    size_t started = 0;
    while (started < WORKER_COUNT - 1 && thread_start(&threads[started], work, context))
        started++;
    work(context);
    while (started)
        pthread_join(threads[--started], NULL);
    if (remote)
        remote->extra_timeout_ns = 0;
}
