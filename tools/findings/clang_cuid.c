/* Steps of clang that missed because their -cuid changed. Clang derives that ID from the source's
 * path and the whole command line, so one more architecture changes it for every step. */
#include "tools/findings/finder.h"

#include <inttypes.h>

struct state {
    uint64_t steps, compiling_ns;
    struct few_names sources;
};

static void add_event(void *context, const struct process_log *log, const struct event *event)
{
    struct state *state = context;
    (void)log;
    if (!event->is_program || !event->miss_detail ||
        strncmp(event->miss_detail, "-cuid=", strlen("-cuid=")) != 0)
        return;
    state->steps++;
    state->compiling_ns += event->compiling_ns;
    few_names_add(&state->sources, event->name);
}

static void finish(void *context, struct findings *findings)
{
    const struct state *state = context;
    if (!state->steps)
        return;
    struct draft draft = {"clang_cuid", SEVERITY_SLOW, state->compiling_ns, .events = state->steps};
    buffer_printf(&draft.title, "clang compiled %" PRIu64 " step%s again because its -cuid changed",
                  state->steps, findings_plural(state->steps));
    for (size_t i = 0; i < state->sources.count; i++)
        DRAFT_LINE(&draft.evidence, "for %s", state->sources.names[i]);
    DRAFT_LINE(&draft.remedy,
               "Give clang -fuse-cuid=none. With -fgpu-rdc, give each source a fixed "
               "-cuid=NAME of its own instead.");
    findings_add(findings, &draft);
}

const struct finding_source clang_cuid_source = {
    .state_bytes = sizeof(struct state),
    .add_event = add_event,
    .finish = finish,
};
