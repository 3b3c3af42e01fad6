#include "shim/hooks/guard.h"

#include "shim/hooks/route.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stddef.h>

static THREAD_LOCAL bool is_inside;

/* Every call to the loader discards the thread's pending dlerror message, and nothing can set one.
 * So we save and restore glibc's pointer to it, exported since 2.34. That pointer and is_inside are
 * both static TLS, so they are the same distance apart in every thread. */
static _Atomic ptrdiff_t dlerror_distance;
static _Atomic bool dlerror_was_sought;

/* Runs before the host can have a pending message, unless its own initialisers come first. */
__attribute__((constructor)) static void seek_dlerror_state(void)
{
    if (dlerror_was_sought)
        return;
    char *state = dlvsym(RTLD_DEFAULT, "__libc_dlerror_result", "GLIBC_PRIVATE");
    if (state)
        dlerror_distance = (ptrdiff_t)((uintptr_t)state - (uintptr_t)&is_inside);
    else
        dlerror();
    dlerror_was_sought = true;
}

static void **dlerror_state(void)
{
    static THREAD_LOCAL void *out_of_reach;
    if (!dlerror_distance)
        return &out_of_reach;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return (void **)((uintptr_t)&is_inside + (uintptr_t)dlerror_distance);
}

void guard_enter(struct guard *guard)
{
    guard->error = errno;
    guard->is_nested = is_inside;
    is_inside = true;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &guard->cancel_state);
    seek_dlerror_state();
    guard->dlerror_state = *dlerror_state();
    *dlerror_state() = NULL;
}

void guard_leave(const struct guard *guard)
{
    /* Discard any message that we caused: one dlerror call takes it, and a second frees it. */
    if (*dlerror_state() && dlerror())
        dlerror();
    *dlerror_state() = guard->dlerror_state;
    is_inside = guard->is_nested;
    errno = guard->error;
    pthread_setcancelstate(guard->cancel_state, NULL);
}

void *guard_resolve(unsigned route, const void *caller)
{
    struct guard guard;
    guard_enter(&guard);
    void *real = route_resolve(route, caller);
    guard_leave(&guard);
    return real;
}
