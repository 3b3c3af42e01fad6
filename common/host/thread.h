/* Our own threads. They block every signal, so they never receive one meant for the host. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>

bool thread_start(pthread_t *thread, void *(*work)(void *), void *context);

/* Waits for a post until `deadline_ns`, as clock_monotonic_ns counts. False if none came. */
bool thread_wait_until(sem_t *semaphore, uint64_t deadline_ns);

/* A call that may block for ever, as on a dead file server. It runs on a thread that is abandoned
 * at the deadline. Make it the first member of a structure from malloc that holds its data. */
struct timed_call {
    void (*work)(struct timed_call *call);
    void (*release)(struct timed_call *call); /* Frees the whole structure. */
    _Atomic uint64_t deadline_ns;             /* `work` may move it later. */
    _Atomic unsigned users;
    sem_t done;
};

/* False if the call did not end in time, or the process can spare no thread. Its data must then not
 * be read. Call timed_call_drop either way. */
bool timed_call_run(struct timed_call *call, uint64_t timeout_ns);
void timed_call_drop(struct timed_call *call);
