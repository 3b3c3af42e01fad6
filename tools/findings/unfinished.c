/* Compiles that a log shows to begin and never to end, as when a slow start is interrupted. */
#include "tools/findings/finder.h"
#include "tools/symbols/stack.h"

#include <inttypes.h>

struct library {
    const char *owner, *callers;
    uint64_t calls;
    bool is_cached; /* Each would have stored its result. */
    struct few_names subjects;
};

static void add_event(void *state, const struct process_log *log, const struct event *call)
{
    /* In a log that hit its cap, the end of a call may merely be missing. */
    if (!call->unfinished || log->truncated)
        return;
    const uintptr_t key = (uintptr_t)call->owner;
    struct library *library = KEYED_ROW(state, key, struct library);
    if (!library->calls++) {
        library->owner = call->owner;
        library->is_cached = true;
        library->callers = stack_callers(call->stack);
    }
    library->is_cached &= call->cache == CACHE_MISS;
    few_names_add(&library->subjects, call->name ? call->name : call->file);
}

static void finish(void *state, struct findings *findings)
{
    struct keyed_rows *table = state;
    for (size_t i = 0; i < table->count; i++) {
        const struct library *library = (const struct library *)table->rows + i;
        struct draft draft = {
            .id = "unfinished", .severity = SEVERITY_SLOW, .events = library->calls};
        buffer_printf(&draft.title, "%s began a compile that had not ended when the log did",
                      findings_library_name(library->owner));
        DRAFT_LINE(&draft.evidence, "%" PRIu64 " call%s never finished; no total has that time",
                   library->calls, findings_plural(library->calls));
        for (size_t subject = 0; subject < library->subjects.count; subject++)
            DRAFT_LINE(&draft.evidence, "for %s", library->subjects.names[subject]);
        if (library->callers)
            DRAFT_LINE(&draft.evidence, "called from %s", library->callers);
        DRAFT_LINE(&draft.remedy, "Unless it crashed, let it finish once%s.",
                   library->is_cached ? ", and the next run is served from the jitlens cache"
                                      : " to see what it costs");
        findings_add(findings, &draft);
    }
    keyed_rows_release(table);
}

const struct finding_source unfinished_source = {
    .state_bytes = sizeof(struct keyed_rows),
    .add_event = add_event,
    .finish = finish,
};
