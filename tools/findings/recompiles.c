/* A program that is compiled again and again, and the input that keeps changing. */
#include "common/base/array.h"
#include "tools/findings/source.h"
#include "tools/report/keyed_rows.h"

#include <inttypes.h>

enum {
    LEAST_RECOMPILES = 3
};

static const struct cause {
    const char *name, *what, *remedy;
} causes[] = {
    {"source", "its source keeps changing",
     "If a value is written into the source, pass it as a kernel argument instead."},
    {"option", "its options keep changing",
     "If an option carries a value, pass it as a kernel argument, or round it to a few."},
    {"header", "a header keeps changing",
     "Generate the header with the same content each time: no dates, counters or paths."},
    {"name_expression", "its name expressions keep changing",
     "Ask for all of its instances in one compile, in the same order each time."},
    {"name", "its name keeps changing", "Give the program the same name each time."},
    {"evicted", "its result keeps leaving the cache", "Raise JITLENS_MAX_SIZE."},
};

struct program {
    name_id owner, name;
    const struct cause *cause;
    uint64_t compiles, compiling_ns;
    struct few_names details;
};

static const struct cause *find_cause(const char *name)
{
    for (size_t i = 0; i < ARRAY_COUNT(causes); i++)
        if (strcmp(causes[i].name, name) == 0)
            return &causes[i];
    return NULL;
}

static void add_miss(struct keyed_rows *table, const struct event *event, struct reading *reading)
{
    const struct cause *cause = find_cause(reading_text(reading, event->miss_cause));
    if (!cause)
        return;
    name_id name = strcmp(cause->name, "name") == 0 ? 0 : event->name;
    const name_id key[] = {event->owner, name, event->miss_cause};
    struct program *program =
        keyed_rows_get(table, view_of(key, sizeof(key)), sizeof(*program), reading);
    if (!program)
        return;
    program->owner = event->owner;
    program->name = name;
    program->cause = cause;
    program->compiles++;
    program->compiling_ns += event_compiling_ns(event);
    few_names_add(&program->details, event->miss_detail);
}

static void add_log(void *state, struct process_log *log, struct reading *reading)
{
    for (size_t i = 0; i < log->event_count; i++)
        if (log->events[i].miss_cause)
            add_miss(state, &log->events[i], reading);
}

static void finish(void *state, struct findings *findings, struct reading *reading)
{
    const struct keyed_rows *table = state;
    for (size_t i = 0; i < table->count; i++) {
        const struct program *program = (const struct program *)table->rows + i;
        if (program->compiles < LEAST_RECOMPILES)
            continue;
        struct draft draft = {.id = "recompiled",
                              .severity = SEVERITY_SLOW,
                              .cost_ns = program->compiling_ns,
                              .events = program->compiles};
        buffer_printf(&draft.title, "%s was compiled again %" PRIu64 " times: %s",
                      program->name ? reading_file_name(reading, program->name) : "A program",
                      program->compiles, program->cause->what);
        DRAFT_LINE(&draft.evidence, "asked for by %s",
                   findings_library_name(reading, program->owner));
        for (size_t detail = 0; detail < program->details.count; detail++)
            DRAFT_LINE(&draft.evidence, "%s",
                       reading_text(reading, program->details.names[detail]));
        DRAFT_LINE(&draft.remedy, "%s", program->cause->remedy);
        findings_add(findings, &draft, reading);
    }
}

static void release(void *state)
{
    keyed_rows_release(state);
}

const struct finding_source recompiles_source = {sizeof(struct keyed_rows), NULL, add_log, finish,
                                                 release};
