/* A program that is compiled again and again, and the input that keeps changing. */
#include "common/base/array.h"
#include "common/base/digest.h"
#include "tools/findings/finder.h"

#include <inttypes.h>

enum {
    LEAST_RECOMPILES = 3
};

/* Which field of a miss's record tells one version of the changing input from another. */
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
    {"source", SIGN_SOURCE, "each time with another source",
     "If a value is written into the source, pass it as a kernel argument instead."},
    {"option", SIGN_DETAIL, "each time with other options",
     "If an option carries a value, pass it as a kernel argument, or round it to a few."},
    {"header", SIGN_KEY, "each time with another version of a header",
     "Generate the header with the same content each time: no dates, counters or paths."},
    {"name_expression", SIGN_DETAIL, "each time with other name expressions",
     "Ask for all of its instances in one compile, in the same order each time."},
    {"name", SIGN_DETAIL, "each time under another name",
     "Give the program the same name each time."},
    {"evicted", SIGN_NONE, "since its result keeps leaving the cache", "Raise JITLENS_MAX_SIZE."},
};

struct program {
    const char *origin, *name;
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

/* Identifies a program by the parts that stay the same while one input changes. Its name alone
 * would not do: many programs share a name, or have none. */
static struct digest identity_of(const struct process_log *log, const struct event *event,
                                 enum sign sign)
{
    const cJSON *record = event->record;
    struct buffer parts = {0};
    const char *source = sign == SIGN_SOURCE ? NULL : json_string(record, LOG_FIELD(source));
    const char *const names[] = {event->owner,
                                 event->miss_cause,
                                 sign == SIGN_NONE ? log->heading.host : NULL,
                                 source ? NULL : event->name,
                                 source ? NULL : event->file,
                                 source ? NULL : event->first_kernel};
    buffer_add(&parts, view_of((const void *)names, sizeof(names)));
    buffer_add_sized(&parts, view_of_string(source));
    if (sign == SIGN_KEY || sign == SIGN_NONE)
        JSON_FOR_EACH (option, record, LOG_FIELD(options))
            buffer_add_sized(&parts, view_of_string(option->valuestring));
    struct digest identity = digest_of(buffer_view(&parts));
    buffer_release(&parts);
    return identity;
}

static void add_sign(struct program *program, const struct event *event)
{
    const cJSON *record = event->record;
    const char *const fields[] = {[SIGN_SOURCE] = json_string(record, LOG_FIELD(source)),
                                  [SIGN_DETAIL] = event->miss_detail,
                                  [SIGN_KEY] = json_string(record, LOG_FIELD(key)),
                                  [SIGN_NONE] = NULL};
    enum sign kind = program->cause->sign;
    struct digest sign = digest_of(view_of_string(fields[kind]));
    for (size_t i = 0; kind != SIGN_NONE && i < program->sign_count; i++)
        if (digest_equal(program->signs[i], sign))
            return;
    if (program->sign_count < LEAST_RECOMPILES)
        program->signs[program->sign_count++] = sign;
}

static void add_event(void *state, const struct process_log *log, const struct event *event)
{
    const struct cause *cause = event->miss_cause ? find_cause(event->miss_cause) : NULL;
    if (!cause || event->is_step)
        return;
    struct digest identity = identity_of(log, event, cause->sign);
    struct program *program = KEYED_ROW(state, identity, struct program);
    program->origin = origin_of_event(event).title;
    if (strcmp(cause->name, "name") != 0)
        program->name = event->name ? event->name : event->file;
    program->cause = cause;
    program->compiles++;
    program->compiling_ns += event->compiling_ns;
    add_sign(program, event);
    few_names_add(&program->details, event->miss_detail);
}

static void finish(void *state, struct findings *findings)
{
    struct keyed_rows *table = state;
    for (size_t i = 0; i < table->count; i++) {
        const struct program *program = (const struct program *)table->rows + i;
        if (program->sign_count < LEAST_RECOMPILES)
            continue;
        struct draft draft = {.id = "recompiled",
                              .severity = SEVERITY_SLOW,
                              .cost_ns = program->compiling_ns,
                              .events = program->compiles};
        buffer_printf(&draft.title, "%s was compiled again %" PRIu64 " times, %s",
                      program->name ? event_file_name(program->name) : "A program",
                      program->compiles, program->cause->what);
        DRAFT_LINE(&draft.evidence, "asked for by %s", program->origin);
        for (size_t detail = 0; detail < program->details.count; detail++)
            DRAFT_LINE(&draft.evidence, "%s", program->details.names[detail]);
        DRAFT_LINE(&draft.remedy, "%s", program->cause->remedy);
        findings_add(findings, &draft);
    }
    keyed_rows_release(table);
}

const struct finding_source recompiles_source = {
    .state_bytes = sizeof(struct keyed_rows),
    .add_event = add_event,
    .finish = finish,
};
