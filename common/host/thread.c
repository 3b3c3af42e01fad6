#include "common/host/thread.h"

#include "common/base/clock.h"
#include "common/host/headroom.h"

#include <signal.h>

enum {
    /* An abandoned call keeps its thread, and glibc keeps the stack of a thread that has ended. */
    TIMED_CALL_HEADROOM_THREADS = 8
};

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

static void *run_timed_call(void *context)
{
    struct timed_call *call = context;
    call->work(call);
    sem_post(&call->done);
    timed_call_drop(call);
    return NULL;
}

bool timed_call_run(struct timed_call *call, uint64_t timeout_ns)
{
    sem_init(&call->done, 0, 0);
    call->deadline_ns = clock_monotonic_ns() + timeout_ns;
    call->users = 2;
    pthread_t thread;
    if (headroom_threads(TIMED_CALL_HEADROOM_THREADS) < TIMED_CALL_HEADROOM_THREADS ||
        !thread_start(&thread, run_timed_call, call)) {
        call->users = 1;
        return false;
    }
    while (!thread_wait_until(&call->done, call->deadline_ns)) {
        if (clock_monotonic_ns() >= call->deadline_ns) {
            pthread_detach(thread);
            return false;
        }
    }
    pthread_join(thread, NULL);
    return true;
}

void timed_call_drop(struct timed_call *call)
{
    if (--call->users > 0)
        return;
    sem_destroy(&call->done);
    call->release(call);
}
