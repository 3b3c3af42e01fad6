/* Time in compilers, by library: for its PTX, and for the compiles and links that it asked for. */
#include "tools/findings/image_advice.h"
#include "tools/format.h"
#include "tools/report/keyed_rows.h"
#include "tools/report/logged_image.h"

#include <inttypes.h>

struct library {
    name_id owner;
    bool is_ptx;
    uint64_t events, stored, compiling_ns;
    uint64_t longest_ns;
    name_id longest;          /* Its program, or its first kernel. */
    struct few_names reasons; /* Why the others were not stored. */
    struct image image;       /* Of the first load. */
    struct select_target target;
};

static name_id subject_of(const struct process_log *log, const struct event *event)
{
    uint32_t kernel = event->lookups.first_kernel;
    return kernel ? log->kernels[kernel - 1].name : event->name;
}

static void add_event(struct keyed_rows *table, struct process_log *log, const struct event *event,
                      struct reading *reading)
{
    const uint32_t key[] = {event->owner, event->kind == EVENT_LOAD};
    struct library *library =
        keyed_rows_get(table, view_of(key, sizeof(key)), sizeof(*library), reading);
    if (!library)
        return;
    library->owner = event->owner;
    library->is_ptx = event->kind == EVENT_LOAD;
    if (!library->events++ && library->is_ptx) {
        library->image = logged_image(log, event, reading);
        library->target = logged_target(log, reading_text(reading, event->device));
    }
    uint64_t compiling_ns = event_compiling_ns(event);
    library->compiling_ns += compiling_ns;
    if (compiling_ns > library->longest_ns) {
        library->longest_ns = compiling_ns;
        library->longest = subject_of(log, event);
    }
    library->stored += event->cache == CACHE_USE_MISS && !event->reason;
    few_names_add(&library->reasons, event->reason);
}

static void add_log(void *state, struct process_log *log, struct reading *reading)
{
    for (size_t i = 0; i < log->event_count; i++) {
        const struct event *event = &log->events[i];
        if (!event->result && event_compiling_ns(event))
            add_event(state, log, event, reading);
    }
}

static void add_evidence(struct draft *draft, const struct library *library,
                         struct reading *reading)
{
    struct buffer *evidence = &draft->evidence;
    DRAFT_LINE(evidence, "%" PRIu64 " call%s compiled for %s; %" PRIu64 " stored a result",
               library->events, findings_plural(library->events),
               format_duration(library->compiling_ns).text, library->stored);
    if (library->longest)
        DRAFT_LINE(evidence, "the longest took %s, for %s",
                   format_duration(library->longest_ns).text,
                   reading_text(reading, reading_demangled(reading, library->longest)));
    for (size_t i = 0; i < library->reasons.count; i++) {
        const char *reason = reading_text(reading, library->reasons.names[i]);
        const char *cause = reason_cause(reason_from_name(reason));
        DRAFT_LINE(evidence, "%s%s%s", reason, cause ? ": " : "", cause ? cause : "");
    }
    if (library->image.entry_count)
        image_advice_add_entries(draft, &library->image, &library->target);
}

static void add_remedy(struct draft *draft, const struct library *library)
{
    buffer_add_string(&draft->remedy,
                      library->stored == library->events
                          ? "Keep the jitlens cache, and the next run is served from it."
                          : "Not all was cached; reasons.md in the manual has the remedies.");
    bool rebuilds =
        library->image.entry_count && advice_rebuild_helps(&library->image, &library->target);
    if (rebuilds)
        buffer_printf(&draft->remedy,
                      " To need no JIT, build with SASS for sm_%u:", library->target.sm);
    draft_end_line(&draft->remedy);
    if (rebuilds)
        image_advice_add_settings(draft, &library->image, library->target.sm);
}

static void finish(void *state, struct findings *findings, struct reading *reading)
{
    const struct keyed_rows *table = state;
    for (size_t i = 0; i < table->count; i++) {
        const struct library *library = (const struct library *)table->rows + i;
        struct draft draft = {.id = library->is_ptx ? "ptx_jit" : "run_time_compiles",
                              .severity = SEVERITY_SLOW,
                              .cost_ns = library->compiling_ns,
                              .events = library->events};
        buffer_printf(&draft.title, "%s %s", findings_library_name(reading, library->owner),
                      library->is_ptx ? "was compiled from PTX" : "compiled code at run time");
        add_evidence(&draft, library, reading);
        add_remedy(&draft, library);
        findings_add(findings, &draft, reading);
    }
}

static void release(void *state)
{
    struct keyed_rows *table = state;
    for (size_t i = 0; i < table->count; i++)
        image_release(&((struct library *)table->rows)[i].image);
    keyed_rows_release(table);
}

const struct finding_source jit_time_source = {sizeof(struct keyed_rows), NULL, add_log, finish,
                                               release};
