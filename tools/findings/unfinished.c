/* Compiles that a log shows to begin and never to end, as when a slow start is interrupted. */
#include "tools/findings/source.h"
#include "tools/report/keyed_rows.h"

#include <inttypes.h>

struct library {
    name_id owner, callers;
    uint64_t calls;
    bool is_cached; /* Each would have stored its result. */
    struct few_names subjects;
};

static void add_call(struct keyed_rows *table, struct process_log *log, const struct event *call,
                     struct reading *reading)
{
    struct library *library = keyed_rows_get(table, view_of(&call->owner, sizeof(call->owner)),
                                             sizeof(*library), reading);
    if (!library)
        return;
    if (!library->calls++) {
        library->owner = call->owner;
        library->is_cached = true;
        stack_add_callers(&reading->scratch, reading->symbols,
                          process_log_stack(log, call, reading));
        library->callers = reading_name_scratch(reading);
    }
    library->is_cached &= call->cache == CACHE_USE_MISS;
    few_names_add(&library->subjects, call->name ? call->name : call->file);
}

/* In a log that hit its cap, the end of a call may merely be missing. */
static void add_log(void *state, struct process_log *log, struct reading *reading)
{
    for (size_t i = 0; !log->truncated && i < log->event_count; i++)
        if (log->events[i].unfinished)
            add_call(state, log, &log->events[i], reading);
}

static void finish(void *state, struct findings *findings, struct reading *reading)
{
    const struct keyed_rows *table = state;
    for (size_t i = 0; i < table->count; i++) {
        const struct library *library = (const struct library *)table->rows + i;
        struct draft draft = {
            .id = "unfinished", .severity = SEVERITY_SLOW, .events = library->calls};
        buffer_printf(&draft.title, "%s began a compile that had not ended when the log did",
                      findings_library_name(reading, library->owner));
        DRAFT_LINE(&draft.evidence, "%" PRIu64 " call%s never finished; no total has that time",
                   library->calls, findings_plural(library->calls));
        for (size_t subject = 0; subject < library->subjects.count; subject++)
            DRAFT_LINE(&draft.evidence, "for %s",
                       reading_text(reading, library->subjects.names[subject]));
        if (library->callers)
            DRAFT_LINE(&draft.evidence, "called from %s", reading_text(reading, library->callers));
        DRAFT_LINE(&draft.remedy, "Unless it crashed, let it finish once%s.",
                   library->is_cached ? ", and the next run is served from the jitlens cache"
                                      : " to see what it costs");
        findings_add(findings, &draft, reading);
    }
}

static void release(void *state)
{
    keyed_rows_release(state);
}

const struct finding_source unfinished_source = {sizeof(struct keyed_rows), NULL, add_log, finish,
                                                 release};
