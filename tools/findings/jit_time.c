/* Time in compilers, by library: for its PTX, and for the compiles and links that it asked for. */
#include "tools/findings/image_advice.h"
#include "tools/findings/remedies.h"
#include "tools/format.h"
#include "tools/report/keyed_rows.h"
#include "tools/report/logged_image.h"

#include <inttypes.h>

struct library {
    name_id owner;
    bool is_ptx, is_loose;
    uint64_t events, compiling_ns;
    uint64_t stored, evicted, changed; /* The last two are among the first. */
    uint64_t longest_ns, longest_unstored_ns;
    name_id longest;  /* Its program, or its first kernel. */
    name_id obstacle; /* The reason of the longest that was not stored. */
    struct few_names reasons;
    struct image image; /* Of the first load. */
    struct select_target target;
};

/* A miss keeps its result despite a fault in sharing, or one that only made it a miss. */
static bool was_stored(const struct event *event, const struct reading *reading)
{
    if (event->cache != CACHE_USE_MISS || !event->reason)
        return event->cache == CACHE_USE_MISS;
#define REASON_AS_CASE(id, name, cause) case REASON_##id:
    switch (reason_from_name(reading_text(reading, event->reason))) {
        SHARING_REASONS(REASON_AS_CASE)
    case REASON_CORRUPT_ENTRY:
    case REASON_HOLDER_SILENT:
        return true;
    default:
        return false;
    }
}

static void count_outcome(struct library *library, const struct event *event,
                          const struct reading *reading)
{
    if (was_stored(event, reading)) {
        const char *cause = event->miss_cause ? reading_text(reading, event->miss_cause) : "";
        library->stored++;
        library->evicted += strcmp(cause, "evicted") == 0;
        library->changed += event->miss_detail && strcmp(cause, "other") != 0;
    } else if (event_compiling_ns(event) > library->longest_unstored_ns) {
        library->longest_unstored_ns = event_compiling_ns(event);
        library->obstacle = event->reason;
    }
    few_names_add(&library->reasons, event->reason);
}

static name_id subject_of(const struct process_log *log, const struct event *event)
{
    uint32_t kernel = event->lookups.first_kernel;
    return kernel ? log->kernels[kernel - 1].name : event->name;
}

static void add_event(struct keyed_rows *table, struct process_log *log, const struct event *event,
                      struct reading *reading)
{
    const uint32_t key[] = {event->owner, event->kind == EVENT_LOAD, image_advice_is_loose(event)};
    struct library *library =
        keyed_rows_get(table, view_of(key, sizeof(key)), sizeof(*library), reading);
    if (!library)
        return;
    library->owner = event->owner;
    library->is_ptx = event->kind == EVENT_LOAD;
    library->is_loose = image_advice_is_loose(event);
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
    count_outcome(library, event, reading);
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
    if (library->changed)
        DRAFT_LINE(evidence, "%" PRIu64 " had been stored before with other inputs",
                   library->changed);
    if (library->evicted)
        DRAFT_LINE(evidence, "%" PRIu64 " had been stored before, and had left the cache",
                   library->evicted);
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

static void add_obstacle(struct buffer *remedy, const struct library *library,
                         const struct reading *reading)
{
    const char *reason = reading_text(reading, library->obstacle);
    const char *cause = reason ? reason_cause(reason_from_name(reason)) : NULL;
    const char *advice = remedies_find(reason);
    buffer_add_string(remedy, library->stored ? "Not all was cached" : "Nothing was cached");
    if (cause)
        buffer_printf(remedy, ", since %s", cause);
    buffer_printf(remedy, ".%s%s", advice ? " " : "", advice ? advice : "");
}

static void add_remedy(struct draft *draft, const struct library *library,
                       const struct reading *reading)
{
    struct buffer *remedy = &draft->remedy;
    if (library->stored < library->events)
        add_obstacle(remedy, library, reading);
    else if (library->evicted)
        buffer_add_string(remedy, "Raise JITLENS_MAX_SIZE, so that results stay in the cache.");
    else if (library->changed)
        buffer_add_string(remedy, "Its inputs changed. The next run is served from the jitlens "
                                  "cache only if they stay as they are now.");
    else
        buffer_add_string(remedy, "Keep the jitlens cache, and the next run is served from it.");

    if (library->image.entry_count && advice_rebuild_helps(&library->image, &library->target)) {
        buffer_add_string(remedy, " To need no JIT, ");
        image_advice_add_rebuild(draft, &library->image, library->target.sm);
    } else {
        draft_end_line(remedy);
    }
}

static const char *deed_of(const struct library *library)
{
    if (!library->is_ptx)
        return "compiled code at run time";
    return library->is_loose ? "loaded PTX that had to be compiled" : "was compiled from PTX";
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
                      deed_of(library));
        add_evidence(&draft, library, reading);
        add_remedy(&draft, library, reading);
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
