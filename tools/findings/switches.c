/* The driver's switches that force or forbid JIT. Loads that they fail have findings of their own.
 */
#include "tools/findings/source.h"
#include "tools/report/logged_image.h"

#include <inttypes.h>

struct state {
    name_id forcing, forbidding; /* The switches of the first such process. */
    uint64_t needless_loads, needless_ns;
};

static bool had_usable_sass(struct process_log *log, const struct event *load,
                            struct reading *reading)
{
    struct image image = logged_image(log, load, reading);
    struct select_target plain = {.sm = logged_target(log, reading_text(reading, load->device)).sm};
    bool usable = select_entry(&image, &plain).verdict == VERDICT_SASS;
    image_release(&image);
    return usable;
}

static void add_log(void *context, struct process_log *log, struct reading *reading)
{
    struct state *state = context;
    if (log->forbids_jit && !state->forbidding)
        state->forbidding = log->switches;
    if (log->forces_jit && !state->forcing)
        state->forcing = log->switches;
    for (size_t i = 0; log->forces_jit && i < log->event_count; i++) {
        const struct event *load = &log->events[i];
        if (load->verdict == VERDICT_PTX_JIT && had_usable_sass(log, load, reading)) {
            state->needless_loads++;
            state->needless_ns += event_compiling_ns(load);
        }
    }
}

static void add_forced(const struct state *state, struct findings *findings,
                       struct reading *reading)
{
    struct draft draft = {.id = "jit_forced",
                          .severity = state->needless_ns ? SEVERITY_SLOW : SEVERITY_RISK,
                          .cost_ns = state->needless_ns,
                          .events = state->needless_loads};
    buffer_add_string(&draft.title, "The environment makes the driver ignore SASS");
    DRAFT_LINE(&draft.evidence, "%s", reading_text(reading, state->forcing));
    DRAFT_LINE(&draft.evidence, "%" PRIu64 " load%s used PTX in place of SASS that suits the GPU",
               state->needless_loads, findings_plural(state->needless_loads));
    DRAFT_LINE(&draft.remedy, "Unless you are testing the PTX:");
    DRAFT_LINE(&draft.remedy, "unset CUDA_FORCE_PTX_JIT CUDA_FORCE_JIT");
    findings_add(findings, &draft, reading);
}

static void add_forbidden(const struct state *state, struct findings *findings,
                          struct reading *reading)
{
    struct draft draft = {.id = "jit_forbidden", .severity = SEVERITY_RISK};
    buffer_add_string(&draft.title, "The environment forbids JIT, so code without SASS fails");
    DRAFT_LINE(&draft.evidence, "%s", reading_text(reading, state->forbidding));
    DRAFT_LINE(&draft.remedy, "Unless that is meant:");
    DRAFT_LINE(&draft.remedy, "unset CUDA_DISABLE_PTX_JIT CUDA_DISABLE_JIT");
    findings_add(findings, &draft, reading);
}

static void finish(void *context, struct findings *findings, struct reading *reading)
{
    const struct state *state = context;
    if (state->forcing)
        add_forced(state, findings, reading);
    if (state->forbidding)
        add_forbidden(state, findings, reading);
}

const struct finding_source switches_source = {sizeof(struct state), NULL, add_log, finish, NULL};
