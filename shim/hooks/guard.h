/* Saves and restores the calling thread's state around a hook, to hide our work from it. */
#pragma once

#include <stdbool.h>

struct guard {
    bool is_nested; /* Within another hook, which reports the call. */
    int error;
    int cancel_state;
    void *dlerror_state;
};

/* Sets aside errno and a pending dlerror message, and holds off cancellation. */
void guard_enter(struct guard *guard);

/* Restores all three. */
void guard_leave(const struct guard *guard);

/* The real function of a route, with the caller's state untouched. */
void *guard_resolve(unsigned route, const void *caller);
