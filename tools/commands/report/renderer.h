/* One format of the report. The calls come in this order: `begin`; for each log `process`, then
 * `event` for each of its events that the filters kept; last `end`.
 *
 * An event lasts only for its call, so a renderer copies what it needs. The caller checks for write
 * errors. */
#pragma once

#include "tools/files/output_file.h"
#include "tools/findings/findings.h"
#include "tools/summary/summary.h"

struct report_request;

struct rendering {
    FILE *out;
    const struct report_request *request;
    void *state; /* The renderer's own: `state_size` bytes, zeroed before `begin`. */
};

/* Any function but `end` may be NULL. */
struct renderer {
    size_t state_size;
    void (*begin)(const struct rendering *rendering);
    void (*process)(const struct rendering *rendering, const struct process_log *log);
    void (*event)(const struct rendering *rendering, const struct process_log *log,
                  const struct event *event);

    /* The summary and the findings are ranked. It also releases what the state holds. */
    void (*end)(const struct rendering *rendering, const struct summary *summary,
                const struct findings *findings);

    struct output_kind kind; /* For a format that can go to a file. */
};

extern const struct renderer text_renderer, findings_renderer, json_renderer, html_renderer,
    perfetto_renderer;
