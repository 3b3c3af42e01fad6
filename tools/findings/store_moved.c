/* A store that was asked to be on a network filesystem, and went to a temporary folder. */
#include "tools/findings/source.h"

struct state {
    name_id asked, folder, filesystem;
};

static void add_record(void *context, const char *kind, const cJSON *record,
                       struct reading *reading)
{
    if (strcmp(kind, "process") != 0 || !json_string_in(record, "cache_dir_network"))
        return;
    *(struct state *)context = (struct state){
        .asked = reading_name(reading, json_string_in(record, "cache_dir")),
        .folder = reading_name(reading, json_string_in(record, "store_dir")),
        .filesystem = reading_name(reading, json_string_in(record, "cache_dir_network"))};
}

static void finish(void *context, struct findings *findings, struct reading *reading)
{
    const struct state *state = context;
    if (!state->asked || !state->folder || !state->filesystem)
        return;
    struct draft draft = {.id = "store_moved", .severity = SEVERITY_RISK};
    buffer_add_string(&draft.title, "The jitlens store was moved off a network filesystem");
    DRAFT_LINE(&draft.evidence, "%s is on %s", reading_text(reading, state->asked),
               reading_text(reading, state->filesystem));
    DRAFT_LINE(&draft.evidence, "the store is %s, which may not outlast the job",
               reading_text(reading, state->folder));
    DRAFT_LINE(&draft.remedy, "Set JITLENS_CACHE_DIR to a local disk. To share results through "
                              "that filesystem, name a folder on it in JITLENS_REMOTE.");
    findings_add(findings, &draft, reading);
}

const struct finding_source store_moved_source = {sizeof(struct state), add_record, NULL, finish,
                                                  NULL};
