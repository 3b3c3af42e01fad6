#include "common/base/array.h"
#include "common/base/text.h"
#include "tools/findings/source.h"

#include <stdlib.h>

#define SOURCE_AS_ROW(name) &name##_source,
static const struct finding_source *const sources[] = {FINDING_SOURCES(SOURCE_AS_ROW)};

static void release_states(struct findings *findings)
{
    for (size_t i = 0; findings->states && i < ARRAY_COUNT(sources); i++) {
        if (findings->states[i] && sources[i]->release)
            sources[i]->release(findings->states[i]);
        free(findings->states[i]);
    }
    free((void *)findings->states);
    findings->states = NULL;
}

static bool have_states(struct findings *findings, struct reading *reading)
{
    if (findings->states)
        return true;
    findings->states = (void **)calloc(ARRAY_COUNT(sources), sizeof(*findings->states));
    for (size_t i = 0; findings->states && i < ARRAY_COUNT(sources); i++) {
        findings->states[i] = calloc(1, sources[i]->state_bytes);
        if (!findings->states[i])
            release_states(findings);
    }
    reading->out_of_memory |= !findings->states;
    return findings->states != NULL;
}

void findings_add_record(struct findings *findings, const char *kind, const cJSON *record,
                         struct reading *reading)
{
    if (!have_states(findings, reading))
        return;
    for (size_t i = 0; i < ARRAY_COUNT(sources); i++)
        if (sources[i]->add_record)
            sources[i]->add_record(findings->states[i], kind, record, reading);
}

void findings_add_log(struct findings *findings, struct process_log *log, struct reading *reading)
{
    if (!have_states(findings, reading))
        return;
    for (size_t i = 0; i < ARRAY_COUNT(sources); i++)
        if (sources[i]->add_log)
            sources[i]->add_log(findings->states[i], log, reading);
}

static int compare_rank(const void *left, const void *right)
{
    const struct finding *a = left;
    const struct finding *b = right;
    if (a->severity != b->severity)
        return a->severity < b->severity ? -1 : 1;
    if (a->cost_ns != b->cost_ns)
        return a->cost_ns > b->cost_ns ? -1 : 1;
    if (a->events != b->events)
        return a->events > b->events ? -1 : 1;
    int order = strcmp(a->id, b->id);
    return order ? order : strcmp(a->title, b->title);
}

void findings_finish(struct findings *findings, struct reading *reading)
{
    for (size_t i = 0; findings->states && i < ARRAY_COUNT(sources); i++)
        sources[i]->finish(findings->states[i], findings, reading);
    release_states(findings);
    if (findings->count)
        qsort(findings->items, findings->count, sizeof(*findings->items), compare_rank);
}

static void release_lines(struct finding_lines *lines)
{
    for (size_t i = 0; i < lines->count; i++)
        free(lines->lines[i]);
    free((void *)lines->lines);
}

static void release_finding(struct finding *finding)
{
    free(finding->title);
    release_lines(&finding->evidence);
    release_lines(&finding->remedy);
}

void findings_release(struct findings *findings)
{
    release_states(findings);
    for (size_t i = 0; i < findings->count; i++)
        release_finding(&findings->items[i]);
    free(findings->items);
    *findings = (struct findings){0};
}

const char *findings_severity_name(enum severity severity)
{
    static const char *const names[] = {"failure", "slow", "risk"};
    return names[severity];
}

void draft_end_line(struct buffer *lines)
{
    buffer_add(lines, view_of("", 1));
}

void draft_release(struct draft *draft)
{
    buffer_release(&draft->title);
    buffer_release(&draft->evidence);
    buffer_release(&draft->remedy);
}

static bool split_lines(const struct buffer *text, struct finding_lines *lines)
{
    struct view rest = buffer_view(text);
    for (struct view line; text_next_field(&rest, '\0', &line);) {
        char **added = ARRAY_PUSH(lines->lines, lines->count);
        if (added)
            *added = strndup((const char *)line.data, line.size);
        if (!added || !*added)
            return false;
    }
    return !text->failed;
}

void findings_add(struct findings *findings, struct draft *draft, struct reading *reading)
{
    struct finding finding = {.id = draft->id,
                              .severity = draft->severity,
                              .title = strdup(buffer_string(&draft->title)),
                              .cost_ns = draft->cost_ns,
                              .events = draft->events};
    bool is_whole = finding.title && !draft->title.failed &&
                    split_lines(&draft->evidence, &finding.evidence) &&
                    split_lines(&draft->remedy, &finding.remedy);
    struct finding *added = is_whole ? ARRAY_PUSH(findings->items, findings->count) : NULL;
    if (added)
        *added = finding;
    else
        release_finding(&finding);
    reading->out_of_memory |= !added;
    draft_release(draft);
}

const char *findings_library_name(const struct reading *reading, name_id owner)
{
    return owner ? reading_file_name(reading, owner) : "the program";
}

const char *findings_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

void few_names_add(struct few_names *few, name_id name)
{
    for (size_t i = 0; i < few->count; i++)
        if (few->names[i] == name)
            return;
    if (name && few->count < ARRAY_COUNT(few->names))
        few->names[few->count++] = name;
}
