/* Runs the sources of findings, and ranks what they find. */
#include "common/base/text.h"
#include "tools/base/sort.h"
#include "tools/findings/finder.h"

#include <stdlib.h>

#define SOURCE_AS_ROW(name) &name##_source,
static const struct finding_source *const sources[] = {FINDING_SOURCES(SOURCE_AS_ROW)};

void findings_init(struct findings *findings)
{
    *findings = (struct findings){.states = (void **)calloc(ARRAY_COUNT(sources), sizeof(void *))};
    for (size_t i = 0; i < ARRAY_COUNT(sources); i++)
        findings->states[i] = calloc(1, sources[i]->state_bytes);
}

void findings_add_log(struct findings *findings, const struct process_log *log)
{
    for (size_t i = 0; i < ARRAY_COUNT(sources); i++)
        if (sources[i]->add_log)
            sources[i]->add_log(findings->states[i], log);
}

void findings_add_event(struct findings *findings, const struct process_log *log,
                        const struct event *event, bool is_kept)
{
    for (size_t i = 0; i < ARRAY_COUNT(sources); i++) {
        if (is_kept && sources[i]->add_event)
            sources[i]->add_event(findings->states[i], log, event);
        if (!is_kept && sources[i]->add_filtered_out)
            sources[i]->add_filtered_out(findings->states[i], event);
    }
}

static int compare_rank(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    int order =
        SORT_ORDER({a->severity, b->severity}, {b->cost_ns, a->cost_ns}, {b->events, a->events});
    order = order ? order : strcmp(a->id, b->id);
    return order ? order : strcmp(a->title, b->title);
}

void findings_finish(struct findings *findings, const struct summary *summary)
{
    findings->summary = summary;
    for (size_t i = 0; i < ARRAY_COUNT(sources); i++) {
        sources[i]->finish(findings->states[i], findings);
        free(findings->states[i]);
    }
    free((void *)findings->states);
    SORT(findings->items, findings->count, compare_rank);
}

void findings_release(struct findings *findings)
{
    for (size_t i = 0; i < findings->count; i++) {
        free((void *)findings->items[i].evidence.lines);
        free((void *)findings->items[i].remedy.lines);
    }
    free(findings->items);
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

static struct finding_lines split_lines(const struct buffer *text)
{
    struct finding_lines lines = {0};
    for (struct view rest = buffer_view(text), line; text_next_field(&rest, '\0', &line);)
        *ARRAY_PUSH(lines.lines, lines.count) = name_of((const char *)line.data);
    return lines;
}

void findings_add(struct findings *findings, struct draft *draft)
{
    *ARRAY_PUSH(findings->items, findings->count) = (struct finding){
        .id = draft->id,
        .severity = draft->severity,
        .title = name_of(buffer_string(&draft->title)),
        .cost_ns = draft->cost_ns,
        .events = draft->events,
        .evidence = split_lines(&draft->evidence),
        .remedy = split_lines(&draft->remedy),
    };
    draft_release(draft);
}

const char *findings_library_name(const char *owner)
{
    return origin_of_library(owner).title;
}

const char *findings_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

void few_names_add(struct few_names *few, const char *name)
{
    for (size_t i = 0; i < few->count; i++)
        if (few->names[i] == name)
            return;
    if (name && few->count < ARRAY_COUNT(few->names))
        few->names[few->count++] = name;
}
