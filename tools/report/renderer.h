/* One format of the report. The calls come in this order: `begin`; for each log `process`, then
 * `event` for each of its events that the filters kept; last `end`.
 *
 * A log and its events are released before the next is read, so a renderer keeps what it needs of
 * them. Write errors are the caller's to notice. A renderer that runs out of memory sets
 * `reading->out_of_memory`. */
#pragma once

#include "tools/report/summary.h"

#include <stdio.h>

struct findings;

struct report_request;

struct rendering {
    FILE *out;
    const struct report_request *request;
    struct reading *reading; /* Gives the text of every name_id. */
    void *state;             /* The renderer's own: `state_size` bytes, zeroed before `begin`. */
};

/* Any function but `end` may be NULL. */
struct renderer {
    size_t state_size;
    void (*begin)(const struct rendering *rendering);
    void (*process)(const struct rendering *rendering, struct process_log *log);
    void (*event)(const struct rendering *rendering, struct process_log *log,
                  const struct event *event);

    /* Both are ranked. It also releases what the state holds. */
    void (*end)(const struct rendering *rendering, const struct summary *summary,
                const struct findings *findings);
};
