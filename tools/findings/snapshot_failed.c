/* A snapshot that could not be restored or saved in full. */
#include "tools/findings/finder.h"
#include "tools/findings/remedies.h"

struct failure {
    const char *action, *name, *reason;
};

struct failures {
    struct failure key;
    const char *detail; /* Of the first. */
    uint64_t count;
};

/* A first run has no snapshot, and that is no fault. */
static void add_log(void *context, const struct process_log *log)
{
    const cJSON *record;
    cJSON_ArrayForEach(record, log->records[LOG_SNAPSHOT])
    {
        struct failure key = {name_of(json_string(record, LOG_FIELD(action))),
                              name_of(json_string(record, LOG_FIELD(name))),
                              name_of(json_string(record, LOG_FIELD(reason)))};
        if (!key.reason || reason_from_name(key.reason) == REASON_NO_SNAPSHOT)
            continue;
        struct failures *row = KEYED_ROW(context, key, struct failures);
        if (row->count++ == 0)
            *row = (struct failures){key, name_of(json_string(record, LOG_FIELD(detail))), 1};
    }
}

static void finish(void *context, struct findings *findings)
{
    struct keyed_rows *table = context;
    const struct failures *rows = table->rows;
    for (size_t i = 0; i < table->count; i++) {
        struct failure key = rows[i].key;
        bool is_save = key.action == name_of("save");
        struct draft draft = {.id = "snapshot_failed",
                              .severity = is_save ? SEVERITY_RISK : SEVERITY_SLOW,
                              .events = rows[i].count};
        buffer_printf(&draft.title, "The snapshot %s was not %s in full",
                      name_or(key.name, "(unknown)"), is_save ? "saved" : "restored");
        DRAFT_LINE(&draft.evidence, "%s (%s)", name_or(event_reason_cause(key.reason), "it failed"),
                   key.reason);
        if (rows[i].detail)
            DRAFT_LINE(&draft.evidence, "%s", rows[i].detail);
        if (remedies_find(key.reason))
            DRAFT_LINE(&draft.remedy, "%s", remedies_find(key.reason));
        findings_add(findings, &draft);
    }
    keyed_rows_release(table);
}

const struct finding_source snapshot_failed_source = {
    .state_bytes = sizeof(struct keyed_rows),
    .add_log = add_log,
    .finish = finish,
};
