#include "shim/watch/exit_hold.h"

#include "common/base/clock.h"
#include "common/host/fork.h"
#include "common/host/library.h"
#include "shim/watch/got.h"

#include <stdatomic.h>
#include <stdlib.h>

/* There is a limit because a signal handler may call exit on one of the compiler's threads. */
static const uint64_t max_wait_ns = 30 * NS_PER_S;

static atomic_uint holders;
static atomic_bool is_exiting;
static _Thread_local bool is_holder, runs_exit;

static void wait_for_holders(void)
{
    runs_exit = true;
    is_exiting = true;
    uint64_t deadline_ns = clock_monotonic_ns() + max_wait_ns;
    while (!is_holder && holders > 0 && clock_monotonic_ns() < deadline_ns)
        clock_sleep_ns(NS_PER_MS);
}

static void forget_holders(void)
{
    holders = 0;
    is_exiting = runs_exit;
}

/* Replaces the compiler's __cxa_atexit. Exit handlers run newest first, so a destructor registered
 * during a compile would run before our wait. The library is never closed, so none is needed. */
static int skip_destructor(void (*destructor)(void *), void *object, void *library)
{
    (void)destructor, (void)object, (void)library;
    return 0;
}

static void *choose(const char *symbol, void *context)
{
    (void)context;
    return strcmp(symbol, "__cxa_atexit") == 0 ? (void *)skip_destructor : NULL;
}

bool exit_hold_begin(void *handle)
{
    static atomic_bool is_prepared;
    struct object object;
    fork_hold(); /* A child that inherited the lock of atexit could not exit. */
    is_holder = true;
    holders++;
    if (handle && !atomic_exchange(&is_prepared, true) && library_object(handle, &object)) {
        got_redirect(&object, choose, NULL);
        fork_call_in_child(forget_holders);
        atexit(wait_for_holders);
    }
    fork_allow();
    bool is_too_late = is_exiting && !runs_exit;
    if (is_too_late)
        exit_hold_end();
    return !is_too_late;
}

void exit_hold_end(void)
{
    holders--;
    is_holder = false;
}
