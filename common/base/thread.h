/* Threads of ours in a host. They block every signal, so they take none that is meant for it. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>

bool thread_start(pthread_t *thread, void *(*work)(void *), void *context);

/* Waits for a post until `deadline_ns`, as clock_monotonic_ns counts. False if none came. */
bool thread_wait_until(sem_t *semaphore, uint64_t deadline_ns);

/* A call that may block for ever, such as on a dead file server, run in a thread that can be left
 * behind. It is the first member of a structure from malloc, which holds the call's data. */
struct errand {
    void (*work)(struct errand *errand);
    void (*release)(struct errand *errand); /* Frees the whole structure. */
    _Atomic uint64_t deadline_ns;           /* `work` may move it later. */
    _Atomic unsigned users;
    sem_t done;
};

/* False if it did not end in time; its data must then not be read. Call errand_drop either way. */
bool errand_run(struct errand *errand, uint64_t timeout_ns);
void errand_drop(struct errand *errand);
