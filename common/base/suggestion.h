/* Finds the name that a mistyped one was meant to be. Letter case does not count. */
#pragma once

#include "common/base/view.h"

/* Set `typed`, zero the rest, and offer each name. */
struct suggestion {
    struct view typed;
    const char *best; /* NULL while none is near. */
    size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *name);
