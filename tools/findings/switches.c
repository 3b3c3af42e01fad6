/* The driver's switches that force or forbid JIT. Loads that they fail have findings of their own.
 */
#include "tools/findings/finder.h"

#include <inttypes.h>

struct state {
    const char *forcing, *forbidding; /* The switches of the first such process. */
    uint64_t needless_loads, needless_ns;
};

static bool had_usable_sass(const struct process_log *log, const struct event *load)
{
    struct image image = logged_image(log, load);
    struct select_target plain = {.sm = logged_target(log, load->device).sm};
    bool usable = select_entry(&image, &plain).verdict == VERDICT_SASS;
    image_release(&image);
    return usable;
}

static void add_log(void *context, const struct process_log *log)
{
    struct state *state = context;
    if (log->forbids_jit && !state->forbidding)
        state->forbidding = log->switches;
    if (log->forces_jit && !state->forcing)
        state->forcing = log->switches;
}

static void add_event(void *context, const struct process_log *log, const struct event *load)
{
    struct state *state = context;
    if (log->forces_jit && load->verdict == VERDICT_PTX_JIT && had_usable_sass(log, load)) {
        state->needless_loads++;
        state->needless_ns += load->compiling_ns;
    }
}

static void add_forced(const struct state *state, struct findings *findings)
{
    struct draft draft = {.id = "jit_forced",
                          .severity = state->needless_ns ? SEVERITY_SLOW : SEVERITY_RISK,
                          .cost_ns = state->needless_ns,
                          .events = state->needless_loads};
    buffer_add_string(&draft.title, "The environment makes the driver ignore SASS");
    DRAFT_LINE(&draft.evidence, "%s", state->forcing);
    DRAFT_LINE(&draft.evidence, "%" PRIu64 " load%s used PTX in place of SASS that suits the GPU",
               state->needless_loads, findings_plural(state->needless_loads));
    DRAFT_LINE(&draft.remedy, "Unless you are testing the PTX:");
    DRAFT_LINE(&draft.remedy, "unset CUDA_FORCE_PTX_JIT CUDA_FORCE_JIT");
    findings_add(findings, &draft);
}

static void add_forbidden(const struct state *state, struct findings *findings)
{
    struct draft draft = {.id = "jit_forbidden", .severity = SEVERITY_RISK};
    buffer_add_string(&draft.title, "The environment forbids JIT, so code without SASS fails");
    DRAFT_LINE(&draft.evidence, "%s", state->forbidding);
    DRAFT_LINE(&draft.remedy, "Unless that is meant:");
    DRAFT_LINE(&draft.remedy, "unset CUDA_DISABLE_PTX_JIT CUDA_DISABLE_JIT");
    findings_add(findings, &draft);
}

static void finish(void *context, struct findings *findings)
{
    const struct state *state = context;
    if (state->forcing)
        add_forced(state, findings);
    if (state->forbidding)
        add_forbidden(state, findings);
}

const struct finding_source switches_source = {
    .state_bytes = sizeof(struct state),
    .add_log = add_log,
    .add_event = add_event,
    .finish = finish,
};
