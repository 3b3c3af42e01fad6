/* The executable or library at an address, as the log names it. */
#pragma once

#include "common/host/build_id.h"

/* Never freed, so it outlives its library. */
struct owner {
    const struct owner *next;
    const char *loader_name;
    const char *path; /* Absolute. */
    uintptr_t base;
    struct build_id id;
};

/* NULL for the heap, a stack or generated code. */
const struct owner *owner_of(const void *address);
