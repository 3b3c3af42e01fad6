/* A program that is compiled again and again, and the input that keeps changing. */
#include "common/base/array.h"
#include "common/base/digest.h"
#include "tools/findings/source.h"
#include "tools/report/keyed_rows.h"

#include <inttypes.h>

enum {
    LEAST_RECOMPILES = 3
};

/* The field of a miss's record that differs each time that input changes anew. */
enum sign {
    SIGN_SOURCE,
    SIGN_DETAIL,
    SIGN_KEY,
    SIGN_NONE /* The same request each time. */
};

static const struct cause {
    const char *name;
    enum sign sign;
    const char *what, *remedy;
} causes[] = {
    {"source", SIGN_SOURCE, "its source keeps changing",
     "If a value is written into the source, pass it as a kernel argument instead."},
    {"option", SIGN_DETAIL, "its options keep changing",
     "If an option carries a value, pass it as a kernel argument, or round it to a few."},
    {"header", SIGN_KEY, "a header keeps changing",
     "Generate the header with the same content each time: no dates, counters or paths."},
    {"name_expression", SIGN_DETAIL, "its name expressions keep changing",
     "Ask for all of its instances in one compile, in the same order each time."},
    {"name", SIGN_DETAIL, "its name keeps changing", "Give the program the same name each time."},
    {"evicted", SIGN_NONE, "its result keeps leaving the cache", "Raise JITLENS_MAX_SIZE."},
};

struct program {
    name_id owner, name;
    const struct cause *cause;
    uint64_t compiles, compiling_ns;
    size_t sign_count; /* Of distinct ones: an edit that many processes meet is one change. */
    struct digest signs[LEAST_RECOMPILES];
    struct few_names details;
};

static const struct cause *find_cause(const char *name)
{
    for (size_t i = 0; i < ARRAY_COUNT(causes); i++)
        if (strcmp(causes[i].name, name) == 0)
            return &causes[i];
    return NULL;
}

/* What stays the same while that input changes. Many programs may share a name, or have none. */
static struct digest identity_of(const struct process_log *log, const struct event *event,
                                 const cJSON *record, enum sign sign, struct buffer *scratch)
{
    uint32_t kernel = event->lookups.first_kernel;
    const char *source = sign == SIGN_SOURCE ? NULL : json_string_in(record, "source");
    const name_id names[] = {event->owner,
                             event->miss_cause,
                             sign == SIGN_NONE ? log->heading.host : 0,
                             source ? 0 : event->name,
                             source ? 0 : event->file,
                             source || !kernel ? 0 : log->kernels[kernel - 1].name};
    buffer_add(scratch, view_of(names, sizeof(names)));
    buffer_add_sized(scratch, view_of_string(source));
    if (sign == SIGN_KEY || sign == SIGN_NONE)
        for (const cJSON *option = json_first_in(record, "options"); option; option = option->next)
            buffer_add_sized(scratch, view_of_string(option->valuestring));
    struct digest identity = digest_of(buffer_view(scratch));
    buffer_truncate(scratch, 0);
    return identity;
}

static void add_sign(struct program *program, const cJSON *record)
{
    const char *const fields[] = {[SIGN_SOURCE] = json_string_in(record, "source"),
                                  [SIGN_DETAIL] =
                                      json_string_in(json_item_in(record, "miss"), "detail"),
                                  [SIGN_KEY] = json_string_in(record, "key"),
                                  [SIGN_NONE] = NULL};
    enum sign kind = program->cause->sign;
    struct digest sign = digest_of(view_of_string(fields[kind]));
    for (size_t i = 0; kind != SIGN_NONE && i < program->sign_count; i++)
        if (digest_equal(program->signs[i], sign))
            return;
    if (program->sign_count < LEAST_RECOMPILES)
        program->signs[program->sign_count++] = sign;
}

static void add_miss(struct keyed_rows *table, struct process_log *log, const struct event *event,
                     struct reading *reading)
{
    const struct cause *cause = find_cause(reading_text(reading, event->miss_cause));
    if (!cause)
        return;
    const cJSON *record = process_log_record(log, event, reading);
    struct digest identity = identity_of(log, event, record, cause->sign, &reading->scratch);
    struct program *program =
        keyed_rows_get(table, digest_view(&identity), sizeof(*program), reading);
    if (!program)
        return;
    program->owner = event->owner;
    if (strcmp(cause->name, "name") != 0)
        program->name = event->name ? event->name : event->file;
    program->cause = cause;
    program->compiles++;
    program->compiling_ns += event_compiling_ns(event);
    add_sign(program, record);
    few_names_add(&program->details, event->miss_detail);
}

static void add_log(void *state, struct process_log *log, struct reading *reading)
{
    for (size_t i = 0; i < log->event_count; i++)
        if (log->events[i].miss_cause)
            add_miss(state, log, &log->events[i], reading);
}

static void finish(void *state, struct findings *findings, struct reading *reading)
{
    const struct keyed_rows *table = state;
    for (size_t i = 0; i < table->count; i++) {
        const struct program *program = (const struct program *)table->rows + i;
        if (program->sign_count < LEAST_RECOMPILES)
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
