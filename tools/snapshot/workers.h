/* Packs are moved on several threads, since one would mostly wait for the remote or the disk. */
#pragma once

#include "common/host/thread.h"

enum {
    WORKER_COUNT = 4 /* Each holds up to four packs' worth of memory. */
};

/* Runs `work` on this thread and on as many more as can be started, and waits for them all. */
static inline void workers_run(void *(*work)(void *context), void *context)
{
    pthread_t threads[WORKER_COUNT - 1];
    size_t started = 0;
    while (started < WORKER_COUNT - 1 && thread_start(&threads[started], work, context))
        started++;
    work(context);
    while (started)
        pthread_join(threads[--started], NULL);
}
