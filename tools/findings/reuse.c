/* Cubins of another compiler than the driver's: those that were served, and those that could be. */
#include "tools/findings/finder.h"

#include <inttypes.h>

enum use {
    USE_COMPATIBLE,
    USE_RESCUED,
    USE_AVAILABLE,
    USE_COUNT
};

static const struct {
    const char *value, *id, *title, *remedy;
} uses[USE_COUNT] = {
    [USE_COMPATIBLE] =
        {"compatible", "compatible_reuse", "ran code of another compiler than the driver's",
         "For the driver's own code, run jitlens warm here, or unset JITLENS_REUSE."},
    [USE_RESCUED] = {"rescued", "rescued", "ran PTX that is too new for the driver",
                     "To run it without jitlens, upgrade the driver, or build it with SASS."},
    [USE_AVAILABLE] = {"available", "compatible_available",
                       "could have used another compiler's code",
                       "Set JITLENS_REUSE=compatible to accept such code."},
};

struct reuses {
    uint64_t loads;
    struct few_names owners, compilers;
};

static void add_event(void *state, const struct process_log *log, const struct event *load)
{
    (void)log;
    struct reuses *tallies = state;
    const char *value = load->unfinished ? NULL : json_string(load->record, LOG_FIELD(reuse));
    for (enum use use = 0; value && use < USE_COUNT; use++) {
        if (strcmp(value, uses[use].value) != 0)
            continue;
        tallies[use].loads++;
        few_names_add(&tallies[use].owners, load->owner);
        few_names_add(&tallies[use].compilers,
                      name_of(json_string(load->record, LOG_FIELD(reuse_compiler))));
    }
}

static void finish(void *state, struct findings *findings)
{
    for (enum use use = 0; use < USE_COUNT; use++) {
        const struct reuses *tally = (const struct reuses *)state + use;
        if (!tally->loads)
            continue;
        struct draft draft = {
            .id = uses[use].id, .severity = SEVERITY_RISK, .events = tally->loads};
        buffer_printf(&draft.title, "%" PRIu64 " load%s %s", tally->loads,
                      findings_plural(tally->loads), uses[use].title);
        for (size_t i = 0; i < tally->compilers.count; i++)
            DRAFT_LINE(&draft.evidence, "made by %s", tally->compilers.names[i]);
        for (size_t i = 0; i < tally->owners.count; i++)
            DRAFT_LINE(&draft.evidence, "in %s", findings_library_name(tally->owners.names[i]));
        DRAFT_LINE(&draft.remedy, "%s", uses[use].remedy);
        findings_add(findings, &draft);
    }
}

const struct finding_source reuse_source = {
    .state_bytes = USE_COUNT * sizeof(struct reuses),
    .add_event = add_event,
    .finish = finish,
};
