/* The application's call stack, for the log. */
#pragma once

#include "common/log/record.h"

enum {
    STACK_MAX_FRAMES = 48
};

struct stack {
    const void *addresses[STACK_MAX_FRAMES];
    size_t count;
};

/* Takes the frames from `caller` outwards, unless the stack was taken already. */
void stack_take(struct stack *stack, const void *caller);

/* Adds the `stack` field, if there are frames. */
void stack_record(const struct stack *stack, struct record *record);
