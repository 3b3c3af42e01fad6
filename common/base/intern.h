/* A table of strings. It numbers them 1, 2, 3... in the order first seen. Zeroed, it is empty. */
#pragma once

#include "common/base/buffer.h"

struct intern {
    struct buffer bytes; /* Every string, each followed by a NUL. */
    size_t *starts;
    size_t count;
    struct intern_slot *slots;
    size_t slot_count;
    bool failed; /* Memory ran out at some time. */
};

void intern_release(struct intern *table);

/* The number of `text`, which is copied if it is new. 0 when memory runs out. */
uint32_t intern_add(struct intern *table, struct view text);

/* The number of `text`, or 0 if it was never added. */
uint32_t intern_find(const struct intern *table, struct view text);

/* NULL for 0. Valid until the next addition. */
const char *intern_text(const struct intern *table, uint32_t number);
