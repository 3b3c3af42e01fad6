/* A remote that cost more time than it saved. */
#include "common/base/clock.h"
#include "tools/cli/terminal.h"
#include "tools/findings/finder.h"
#include "tools/findings/remedies.h"

#include <inttypes.h>

static const uint64_t noticeable_loss_ns = 500 * NS_PER_MS;

struct state {
    uint64_t events, remote_ns;
    uint64_t saved_ns, compiled_ns;
    uint64_t skipped; /* Events that went without the remote, after the preload had dropped it. */
};

static void add_event(void *context, const struct process_log *log, const struct event *event)
{
    (void)log;
    struct state *state = context;
    state->skipped += event->reason && strcmp(event->reason, reason_name(REASON_REMOTE_SLOW)) == 0;
    if (!event->remote_ns)
        return;
    state->events++;
    state->remote_ns += event->remote_ns;
    if (event->cache == CACHE_HIT)
        state->saved_ns += event->compile_ns;
    else if (event->cache == CACHE_MISS && !event->reason)
        state->compiled_ns += event->compile_ns;
}

static bool carries_snapshot(const struct snapshot_totals *snapshots)
{
    for (size_t i = 0; i < snapshots->count; i++)
        if (snapshots->items[i].tier == name_of("remote"))
            return true;
    return false;
}

static void finish(void *context, struct findings *findings)
{
    const struct state *state = context;
    /* As in the preload, a result that was sent is worth half its compile time. */
    uint64_t worth_ns = state->saved_ns + state->compiled_ns / 2;
    if (!state->skipped && state->remote_ns < worth_ns + noticeable_loss_ns)
        return;
    struct draft draft = {.id = "slow_remote",
                          .severity = SEVERITY_SLOW,
                          .cost_ns = state->remote_ns,
                          .events = state->events + state->skipped};
    bool is_needed = carries_snapshot(&findings->summary->snapshots);
    buffer_printf(&draft.title, "The remote cost more time than it saved%s",
                  is_needed ? " on single compiles" : "");
    DRAFT_LINE(&draft.evidence, "%" PRIu64 " event%s spent %s on it, and its hits saved %s",
               state->events, findings_plural(state->events),
               format_duration(state->remote_ns).text,
               state->saved_ns ? format_duration(state->saved_ns).text : "nothing");
    if (state->skipped)
        DRAFT_LINE(&draft.evidence, "it was dropped, and %" PRIu64 " event%s went without it",
                   state->skipped, findings_plural(state->skipped));
    DRAFT_LINE(&draft.remedy, "%s",
               is_needed ? "Use a nearer remote or a seed. Do not just switch the remote off, "
                           "since it also carries the snapshot."
                         : remedies_find(reason_name(REASON_REMOTE_SLOW)));
    findings_add(findings, &draft);
}

const struct finding_source slow_remote_source = {
    .state_bytes = sizeof(struct state),
    .add_event = add_event,
    .finish = finish,
};
