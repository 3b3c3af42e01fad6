/* A store that was asked to be on a network filesystem, and went to a temporary folder. */
#include "tools/findings/finder.h"

struct state {
    const char *asked, *folder, *filesystem;
};

static void add_log(void *context, const struct process_log *log)
{
    const cJSON *record = process_log_latest(log, LOG_PROCESS);
    if (!json_string(record, LOG_FIELD(cache_dir_network)))
        return;
    *(struct state *)context =
        (struct state){.asked = name_of(json_string(record, LOG_FIELD(cache_dir))),
                       .folder = name_of(json_string(record, LOG_FIELD(store_dir))),
                       .filesystem = name_of(json_string(record, LOG_FIELD(cache_dir_network)))};
}

static void finish(void *context, struct findings *findings)
{
    const struct state *state = context;
    if (!state->asked || !state->folder || !state->filesystem)
        return;
    struct draft draft = {.id = "store_moved", .severity = SEVERITY_RISK};
    buffer_add_string(&draft.title, "The jitlens store was moved off a network filesystem");
    DRAFT_LINE(&draft.evidence, "%s is on %s", state->asked, state->filesystem);
    DRAFT_LINE(&draft.evidence, "the store is %s, which may not outlast the job", state->folder);
    DRAFT_LINE(&draft.remedy, "Set JITLENS_CACHE_DIR to a local disk. To share results through "
                              "that filesystem, name a folder on it in JITLENS_REMOTE.");
    findings_add(findings, &draft);
}

const struct finding_source store_moved_source = {
    .state_bytes = sizeof(struct state),
    .add_log = add_log,
    .finish = finish,
};
