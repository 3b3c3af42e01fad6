#include "common/base/thread.h"

#include "common/base/clock.h"

#include <signal.h>

/* The stack has the default size, since the host's thread-local variables are carved out of it. */
bool thread_start(pthread_t *thread, void *(*work)(void *), void *context)
{
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    int error = pthread_create(thread, NULL, work, context);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return !error;
}

/* sem_clockwait needs glibc 2.30. A jump of the wall clock only changes one round's length. */
bool thread_wait_until(sem_t *semaphore, uint64_t deadline_ns)
{
    for (uint64_t now_ns; (now_ns = clock_monotonic_ns()) < deadline_ns;) {
        uint64_t end_ns = clock_read_ns(CLOCK_REALTIME) + (deadline_ns - now_ns);
        struct timespec end = {(time_t)(end_ns / NS_PER_S), (long)(end_ns % NS_PER_S)};
        if (sem_timedwait(semaphore, &end) == 0)
            return true;
    }
    return sem_trywait(semaphore) == 0;
}

static void *run_errand(void *context)
{
    struct errand *errand = context;
    errand->work(errand);
    sem_post(&errand->done);
    errand_drop(errand);
    return NULL;
}

bool errand_run(struct errand *errand, uint64_t timeout_ns)
{
    sem_init(&errand->done, 0, 0);
    errand->deadline_ns = clock_monotonic_ns() + timeout_ns;
    errand->users = 2;
    pthread_t thread;
    if (!thread_start(&thread, run_errand, errand)) {
        errand->users = 1;
        return false;
    }
    while (!thread_wait_until(&errand->done, errand->deadline_ns)) {
        if (clock_monotonic_ns() >= errand->deadline_ns) {
            pthread_detach(thread);
            return false;
        }
    }
    pthread_join(thread, NULL);
    return true;
}

void errand_drop(struct errand *errand)
{
    if (--errand->users > 0)
        return;
    sem_destroy(&errand->done);
    errand->release(errand);
}
