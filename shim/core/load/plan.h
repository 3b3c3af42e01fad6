/* What an image holds, and what the driver will make of it. */
#pragma once

#include "common/image/select.h"

/* An input's bytes may be read only if the plan's verdict is VERDICT_PTX_JIT, or it is too new. */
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

    const struct plan_input *decisive; /* The input whose verdict is that of the whole. */
    enum verdict verdict;
};

/* Whether the driver will refuse its PTX with error 222. */
static inline bool plan_is_too_new(const struct plan *plan)
{
    return plan->decisive && plan->decisive->selection.result == LOAD_RESULT_PTX_TOO_NEW;
}

/* These fill a zeroed plan. They predict nothing when target->sm is 0. */
enum reason plan_memory(struct plan *plan, const void *image, const struct select_target *target);
enum reason plan_file(struct plan *plan, const char *path, const struct select_target *target);

void plan_release(struct plan *plan);
