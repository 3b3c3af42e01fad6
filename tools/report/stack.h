/* Logged stacks with names. A zeroed set is empty. */
#pragma once

#include "common/log/record.h"
#include "tools/report/intern.h"
#include "tools/report/json_line.h"
#include "tools/symbols/symbols.h"

/* Remembers its answers: a run has few distinct stacks. */
struct named_stacks {
    struct intern logged;
    struct record *named;
    size_t count;
    struct buffer arena;
};

/* Takes the member "stack":[...] as a log has it, and gives it with names; as it is if that fails.
 * Valid until the release. */
struct view stack_name_member(struct named_stacks *stacks, struct symbols *symbols,
                              struct view member);
void stack_release(struct named_stacks *stacks);

/* Adds "launch (app.cu:12) < main (app+0x1234)", without the frames of NVIDIA's runtime and of the
 * C library. */
void stack_add_callers(struct buffer *out, struct symbols *symbols, const cJSON *stack);
