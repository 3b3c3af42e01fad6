/* A load's plan: the parsed image, and a verdict that predicts what the driver will do with it. */
#pragma once

#include "common/image/select.h"

/* Its bytes stay readable only if the verdict is VERDICT_PTX_JIT or plan_is_too_new is true. */
struct plan_input {
    struct image image;
    struct selection selection;
};

struct plan {
    struct buffer file;
    const void *address; /* Of the image in memory, without its wrapper. */

    /* One image; or the containers to link, when a -rdc program has no SASS for the device. */
    struct plan_input *inputs;
    size_t input_count;
    bool needs_link;

    const struct plan_input *decisive; /* The input with the worst verdict, which is the plan's. */
    enum verdict verdict;
};

/* Whether the PTX is newer than the driver, which will refuse it with error 222. */
static inline bool plan_is_too_new(const struct plan *plan)
{
    return plan->decisive && plan->decisive->selection.result == LOAD_RESULT_PTX_TOO_NEW;
}

/* These fill a zeroed plan. They predict nothing when target->sm is 0. */
enum reason plan_memory(struct plan *plan, const void *image, const struct select_target *target);
enum reason plan_file(struct plan *plan, const char *path, const struct select_target *target);

/* For a plan whose verdict is VERDICT_UNKNOWN. */
enum reason plan_why_unknown(const struct plan *plan);

/* For a plan that compiles: whether it is certain what the driver would compile and link. */
bool plan_may_serve(const struct plan *plan, const struct select_target *target);

void plan_release(struct plan *plan);
