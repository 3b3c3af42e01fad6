/* Code that a framework generated at run time. The compiles that a log shows are only its last
 * step, so the remedy is to keep the framework's own cache, and not only ours. */
#include "common/base/clock.h"
#include "tools/cli/terminal.h"
#include "tools/files/package.h"
#include "tools/findings/finder.h"

#include <inttypes.h>

/* A pause between two compiles of up to this length is taken for the framework's own work. */
static const uint64_t LONGEST_PAUSE_NS = 10 * NS_PER_S;

struct work {
    uint64_t compiles, hits, loads;
    struct periods calls; /* Of the compiles. */
    const char *title;    /* Of its package, if one of its libraries made a call. */
};

struct state {
    struct work work[FRAMEWORK_COUNT];
    const char *python_library; /* Any file in the program's site-packages. */
};

static void add_event(void *context, const struct process_log *log, const struct event *event)
{
    struct state *state = context;
    (void)log;
    if (!state->python_library && event->owner && strstr(event->owner, "-packages/"))
        state->python_library = event->owner;
    struct origin origin = origin_of_event(event);
    if (!origin.framework)
        return;
    struct work *work = &state->work[origin.framework];
    if (origin.is_installed)
        work->title = origin.title;
    if (event->kind == LOG_LOAD) {
        work->loads++;
        return;
    }
    work->compiles++;
    work->hits += event->cache == CACHE_HIT;
    periods_add(&work->calls, event->start_us, event->elapsed_ns);
}

/* Moves the work of a framework to the one that drove it. */
static void take_over(struct work *driver, struct work *driven)
{
    driver->compiles += driven->compiles;
    driver->hits += driven->hits;
    driver->loads += driven->loads;
    for (const struct time_span *span = driven->calls.items;
         span && span < driven->calls.items + driven->calls.count; span++)
        periods_add(&driver->calls, span->start_ns / 1000, span->end_ns - span->start_ns);
    periods_release(&driven->calls);
    *driven = (struct work){0};
}

static struct package installed_beside(const char *library, const char *module)
{
    if (!library || !module)
        return (struct package){0};
    struct buffer path = {0};
    buffer_printf(&path, "%.*s-packages/%s", (int)(strstr(library, "-packages/") - library),
                  library, module);
    return package_of_file(name_from_buffer(&path));
}

/* "Triton 3.6", or "torch.compile of PyTorch 2.11". */
static void add_name(struct buffer *out, const struct state *state, enum framework framework)
{
    const struct framework_facts *facts = &frameworks[framework];
    const char *title = name_or(installed_beside(state->python_library, facts->module).title,
                                state->work[framework].title);
    if (!title)
        buffer_add_string(out, facts->name);
    else if (strncasecmp(title, facts->name, strlen(facts->name)) == 0)
        buffer_printf(out, "%s%s", facts->name, title + strlen(facts->name));
    else
        buffer_printf(out, "%s of %s", facts->name, title);
}

static void describe_compiles(struct draft *draft, struct work *work,
                              const struct framework_facts *facts)
{
    draft->cost_ns = periods_length_ns(&work->calls, LONGEST_PAUSE_NS);
    draft->events = work->compiles;
    buffer_add_string(&draft->title, " was building kernels that its own cache lacked");
    DRAFT_LINE(&draft->evidence,
               "%s took %s by the clock, overhead included; jitlens served %" PRIu64,
               format_count(work->compiles, "compile", "compiles").text,
               format_duration(periods_length_ns(&work->calls, 0)).text, work->hits);
    DRAFT_LINE(&draft->evidence, "jitlens can neither time nor serve its %s", facts->unseen);
    if (work->compiles > 1)
        DRAFT_LINE(&draft->evidence,
                   "the cost is an estimate: the compiles with the pauses of up to %s between "
                   "them, but not its work before and after",
                   format_duration(LONGEST_PAUSE_NS).text);
}

static void describe_loads(struct draft *draft, const struct work *work,
                           const struct framework_facts *facts)
{
    draft->severity = facts->hides_compiler ? SEVERITY_SLOW : SEVERITY_RISK;
    draft->events = work->loads;
    buffer_printf(&draft->title, " loaded %s that a fresh container has to build",
                  format_count(work->loads, "module", "modules").text);
    DRAFT_LINE(&draft->evidence, "jitlens can neither time nor serve its %s", facts->unseen);
    DRAFT_LINE(&draft->evidence, "no compile was seen, so they may have come from its own cache");
}

static void add_remedy(struct buffer *remedy, const struct framework_facts *facts,
                       const struct snapshot_totals *snapshots)
{
    const char *saved = facts->cache ? snapshot_totals_saved(snapshots, facts->cache) : NULL;
    if (!facts->cache)
        buffer_printf(remedy,
                      "Give its cache a folder that lasts%s%s, or name that folder in "
                      "JITLENS_SNAPSHOT_DIRS and use a snapshot.",
                      facts->variable ? ", with " : "", name_or(facts->variable, ""));
    else if (saved)
        buffer_printf(remedy,
                      "They are now in the snapshot %s. Use that snapshot in the next run. A new "
                      "container also needs this store, a seed of it or the remote.",
                      saved);
    else if (snapshot_totals_up_to_date(snapshots))
        buffer_add_string(remedy, "It left nothing for the snapshot in its usual folder. If the "
                                  "program moves that, name the place in JITLENS_SNAPSHOT_DIRS.");
    else if (snapshots->count)
        buffer_add_string(remedy, "The snapshot lacks them, and this run saved none. Run once in "
                                  "mode cache, with a store that can be written.");
    else
        buffer_printf(remedy,
                      "Keep its own cache: put %s on a disk that lasts, or let a snapshot carry "
                      "it in the jitlens store.",
                      facts->variable);
    if (facts->caveat && !saved)
        buffer_printf(remedy, " %s", facts->caveat);
    draft_end_line(remedy);
    if (facts->cache && !snapshots->count)
        DRAFT_LINE(remedy, "jitlens run --snapshot NAME PROGRAM...");
}

/* The libraries that carry an NVRTC, and belong to no framework that we know. */
static void add_static_nvrtc(struct findings *findings)
{
    const struct grouping *owners = &findings->summary->by[BY_STATIC_NVRTC];
    for (size_t i = 0; i < owners->count; i++) {
        struct origin origin = origin_of_library(owners->groups[i].key.owner);
        if (origin.framework || snapshot_totals_restored(&findings->summary->snapshots, "nvidia"))
            continue;
        struct draft draft = {"static_nvrtc", SEVERITY_RISK,
                              .events = owners->groups[i].tally.events};
        buffer_printf(&draft.title, "%s may have compiled %s unseen", origin.title,
                      format_count(draft.events, "module", "modules").text);
        DRAFT_LINE(&draft.evidence, "%s seems to carry a static NVRTC",
                   owners->groups[i].key.owner);
        DRAFT_LINE(&draft.remedy, "Link it to the shared NVRTC, or use a snapshot, which carries "
                                  "NVIDIA's own cache.");
        findings->has_unseen_work = true;
        findings_add(findings, &draft);
    }
}

/* Whether a snapshot did its job. A compile that jitlens served, and that left nothing new in the
 * framework's cache, is one that the framework always makes. */
static bool is_covered(const struct work *work, const struct framework_facts *facts,
                       const struct snapshot_totals *snapshots)
{
    if (!facts->cache || !snapshot_totals_restored(snapshots, facts->cache))
        return false;
    return !work->compiles ||
           (work->hits == work->compiles && snapshot_totals_up_to_date(snapshots) &&
            !snapshot_totals_saved(snapshots, facts->cache));
}

static void add_finding(struct findings *findings, struct state *state, enum framework framework)
{
    const struct framework_facts *facts = &frameworks[framework];
    struct work *work = &state->work[framework];
    struct draft draft = {.id = "framework_cache", .severity = SEVERITY_SLOW};
    add_name(&draft.title, state, framework);
    if (work->compiles)
        describe_compiles(&draft, work, facts);
    else
        describe_loads(&draft, work, facts);
    add_remedy(&draft.remedy, facts, &findings->summary->snapshots);
    findings->has_unseen_work |= draft.severity == SEVERITY_SLOW;
    findings_add(findings, &draft);
}

static void finish(void *context, struct findings *findings)
{
    struct state *state = context;
    const struct snapshot_totals *snapshots = &findings->summary->snapshots;
    for (enum framework i = FRAMEWORK_COUNT - 1; i > FRAMEWORK_NONE; i--) {
        struct work *work = &state->work[i];
        const struct framework_facts *facts = &frameworks[i];
        if (facts->drives_previous && work->compiles + work->loads)
            take_over(work, work - 1);
        if (work->compiles + work->loads && !is_covered(work, facts, snapshots))
            add_finding(findings, state, i);
        periods_release(&work->calls);
    }
    add_static_nvrtc(findings);
}

const struct finding_source framework_time_source = {
    .state_bytes = sizeof(struct state),
    .add_event = add_event,
    .finish = finish,
};
