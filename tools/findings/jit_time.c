/* Time in compilers, by origin: for its PTX, and for the compiles and links that it asked for. */
#include "tools/cli/terminal.h"
#include "tools/findings/image_advice.h"
#include "tools/findings/remedies.h"
#include "tools/logs/variants.h"

#include <fnmatch.h>
#include <inttypes.h>

/* What became of a compile. The one with the most time decides the remedy. */
enum fate {
    FATE_NEW,
    FATE_CHANGED, /* An earlier run had stored it with other inputs. */
    FATE_MOVED,   /* The same, and only a folder differed. */
    FATE_EVICTED,
    FATE_NOT_STORED,
    FATE_COUNT
};

struct library {
    struct origin origin;
    const char *owner; /* Of the longest. */
    bool is_ptx, is_loose, is_program;
    uint64_t events, compiling_ns;
    uint64_t fates[FATE_COUNT], fate_ns[FATE_COUNT];
    struct periods compiling;
    uint64_t longest_ns;
    const char *longest; /* Its program, or its first kernel. */
    struct few_names reasons;
    struct keyed_rows unstored_times; /* A struct unstored_time for each reason. */
    struct image image;               /* Of the first load. */
    struct select_target target;
};

struct unstored_time {
    const char *reason;
    uint64_t compiling_ns;
};

struct state {
    struct keyed_rows libraries;
    struct variants variants;
};

static enum fate fate_of(struct state *state, const char *run, const struct event *event)
{
    if (!event->stored)
        return FATE_NOT_STORED;
    const char *cause = name_or(event->miss_cause, "");
    if (variants_note(&state->variants, run, event))
        return FATE_NEW;
    if (strcmp(cause, "evicted") == 0)
        return FATE_EVICTED;
    if (strcmp(cause, "folder") == 0)
        return FATE_MOVED;
    return event->miss_detail && strcmp(cause, "other") != 0 ? FATE_CHANGED : FATE_NEW;
}

/* A build's link, or CMake's trial of the compiler: no user can change how those are run. */
static bool is_chore(const struct event *event)
{
    const char *name = name_or(event->name, "");
    if (!event->is_program)
        return false;
    bool has_source = fnmatch("*.cu", name, 0) == 0;
    return strstr(name, "CMakeCUDACompiler") ||
           (event->reason == name_of(reason_name(REASON_UNSERVED_MODE)) && !has_source);
}

static void count_event(struct library *library, const struct event *event, enum fate fate)
{
    library->events++;
    library->compiling_ns += event->compiling_ns;
    library->fates[fate]++;
    library->fate_ns[fate] += event->compiling_ns;
    periods_add(&library->compiling, event_compile_start_us(event), event->compiling_ns);
    few_names_add(&library->reasons, event->reason);
    if (fate == FATE_NOT_STORED) {
        struct unstored_time *row =
            KEYED_ROW(&library->unstored_times, event->reason, struct unstored_time);
        *row = (struct unstored_time){event->reason, row->compiling_ns + event->compiling_ns};
    }
    if (event->compiling_ns > library->longest_ns) {
        library->longest_ns = event->compiling_ns;
        library->longest = name_or(event->first_kernel, event->name);
        library->owner = event->owner;
    }
}

static void add_event(void *context, const struct process_log *log, const struct event *event)
{
    struct state *state = context;
    if (event->result || !event->compiling_ns || is_chore(event))
        return;
    struct origin origin = origin_of_event(event);
    if (origin.framework && event->kind != LOG_LOAD && event->stored)
        return; /* framework_time.c has the whole story. */
    const uint64_t key[] = {(uintptr_t)origin.title, event->kind == LOG_LOAD,
                            image_advice_is_loose(event)};
    struct library *library = KEYED_ROW(&state->libraries, key, struct library);
    if (!library->events) {
        library->origin = origin;
        library->is_ptx = event->kind == LOG_LOAD;
        library->is_loose = image_advice_is_loose(event);
        library->is_program = event->is_program && !origin.framework;
    }
    if (!library->events && library->is_ptx) {
        library->image = logged_image(log, event);
        library->target = logged_target(log, event->device);
    }
    count_event(library, event, fate_of(state, log->heading.run, event));
}

static void add_evidence(struct draft *draft, const struct library *library)
{
    struct buffer *evidence = &draft->evidence;
    DRAFT_LINE(evidence, "%" PRIu64 " call%s compiled for %s%s; %" PRIu64 " stored a result",
               library->events, findings_plural(library->events),
               format_duration(library->compiling_ns).text,
               clock_time_overlaps(draft->cost_ns, library->compiling_ns) ? ", partly in parallel"
                                                                          : "",
               library->events - library->fates[FATE_NOT_STORED]);
    if (library->fates[FATE_CHANGED])
        DRAFT_LINE(evidence, "%" PRIu64 " had been stored before with other inputs",
                   library->fates[FATE_CHANGED]);
    if (library->fates[FATE_MOVED])
        DRAFT_LINE(evidence, "%" PRIu64 " had been stored before under another folder",
                   library->fates[FATE_MOVED]);
    if (library->fates[FATE_EVICTED])
        DRAFT_LINE(evidence, "%" PRIu64 " had been stored before, and had left the cache",
                   library->fates[FATE_EVICTED]);
    if (library->longest && *library->longest)
        DRAFT_LINE(evidence, "the longest took %s, for %s",
                   format_duration(library->longest_ns).text, demangle_name(library->longest));
    if (library->owner && strcmp(basename(library->owner), library->origin.title) != 0)
        DRAFT_LINE(evidence, "%s %s", library->is_program ? "started by" : "called through",
                   basename(library->owner));
    for (size_t i = 0; i < library->reasons.count; i++) {
        const char *reason = library->reasons.names[i];
        const char *cause = event_reason_cause(reason);
        DRAFT_LINE(evidence, "%s%s%s", reason, cause ? ": " : "", cause ? cause : "");
    }
    if (library->image.entry_count)
        image_advice_add_entries(draft, &library->image, &library->target);
}

static void add_why_not_stored(struct buffer *remedy, const struct library *library)
{
    const struct unstored_time *rows = library->unstored_times.rows, *costliest = rows;
    for (size_t i = 1; i < library->unstored_times.count; i++)
        if (rows[i].compiling_ns > costliest->compiling_ns)
            costliest = &rows[i];
    const char *cause = event_reason_cause(costliest->reason);
    const char *advice = remedies_find(costliest->reason);
    bool is_all = library->fates[FATE_NOT_STORED] == library->events;
    buffer_add_string(remedy, is_all ? "Nothing was cached" : "Not all was cached");
    if (cause)
        buffer_printf(remedy, ", since %s", cause);
    buffer_printf(remedy, ".%s%s", advice ? " " : "", advice ? advice : "");
}

static void add_remedy(struct draft *draft, const struct library *library)
{
    static const char *const sentences[FATE_COUNT] = {
        [FATE_NEW] = "Keep the jitlens cache, and the next run is served from it.",
        [FATE_CHANGED] = "Its inputs changed. The next run is served from the jitlens cache only "
                         "if they stay as they are now.",
        [FATE_MOVED] = "Only a folder changed. Give TMPDIR a path of the same length in every run, "
                       "and start in the same working folder.",
        [FATE_EVICTED] = "Raise JITLENS_MAX_SIZE, so that results stay in the cache."};
    struct buffer *remedy = &draft->remedy;
    enum fate bulk = FATE_NEW;
    for (enum fate fate = FATE_NEW; fate < FATE_COUNT; fate++)
        if (library->fate_ns[fate] >= library->fate_ns[bulk])
            bulk = fate;
    if (bulk == FATE_NOT_STORED)
        add_why_not_stored(remedy, library);
    else
        buffer_add_string(remedy, sentences[bulk]);

    if (library->image.entry_count && !library->origin.is_closed && !library->origin.framework &&
        advice_rebuild_helps(&library->image, &library->target)) {
        buffer_add_string(remedy, " To need no JIT, ");
        image_advice_add_rebuild(draft, &library->origin, library->is_loose, &library->image,
                                 &library->target);
    } else {
        draft_end_line(remedy);
    }
}

static void add_title(struct buffer *title, const struct library *library)
{
    buffer_printf(title, "%s ", library->origin.title);
    if (library->is_program)
        buffer_printf(title, "ran %s", format_count(library->events, "compile", "compiles").text);
    else if (!library->is_ptx)
        buffer_add_string(title, "compiled code at run time");
    else
        buffer_add_string(title, library->is_loose ? "loaded PTX that had to be compiled"
                                                   : "was compiled from PTX");
}

static void finish(void *context, struct findings *findings)
{
    struct state *state = context;
    for (size_t i = 0; i < state->libraries.count; i++) {
        struct library *library = (struct library *)state->libraries.rows + i;
        struct draft draft = {.id = library->is_ptx ? "ptx_jit" : "run_time_compiles",
                              .severity = SEVERITY_SLOW,
                              .cost_ns = periods_length_ns(&library->compiling, 0),
                              .events = library->events};
        add_title(&draft.title, library);
        add_evidence(&draft, library);
        add_remedy(&draft, library);
        findings_add(findings, &draft);
        image_release(&library->image);
        periods_release(&library->compiling);
        keyed_rows_release(&library->unstored_times);
    }
    keyed_rows_release(&state->libraries);
    variants_release(&state->variants);
}

const struct finding_source jit_time_source = {
    .state_bytes = sizeof(struct state),
    .add_event = add_event,
    .finish = finish,
};
