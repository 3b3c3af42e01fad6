/* A source of findings. A new one is a file and a row of FINDING_SOURCES. */
#pragma once

#include "tools/base/keyed_rows.h"
#include "tools/findings/findings.h"
#include "tools/logs/origin.h"
#include "tools/symbols/demangle.h"

/* X(name) stands for `const struct finding_source name_source`. */
// clang-format off
#define FINDING_SOURCES(X) \
    X(failed_load) X(jit_time) X(recompiles) X(driver_cache) X(switches) X(would_fail) \
    X(tensor_maps) X(store_moved) X(reuse) X(unfinished) X(slow_remote) X(snapshot_failed) \
    X(clang_cuid) X(framework_time)
// clang-format on

/* `state` starts as `state_bytes` zeroes, and lasts over all logs. All but `finish` may be NULL. */
struct finding_source {
    size_t state_bytes;
    /* Precedes the events of that log. */
    void (*add_log)(void *state, const struct process_log *log);
    /* There may be millions of events, so these two must be quick. */
    void (*add_event)(void *state, const struct process_log *log, const struct event *event);
    void (*add_filtered_out)(void *state, const struct event *event);
    /* Adds the findings, and releases what the state holds. */
    void (*finish)(void *state, struct findings *findings);
};

#define FINDING_SOURCE_AS_DECLARATION(name) extern const struct finding_source name##_source;
FINDING_SOURCES(FINDING_SOURCE_AS_DECLARATION)

/* A finding in the making: set the first four fields, write the text, and call findings_add. */
struct draft {
    const char *id;
    enum severity severity;
    uint64_t cost_ns;
    uint64_t events;
    struct buffer title;
    struct buffer evidence; /* Lines, each closed by draft_end_line. */
    struct buffer remedy;   /* The same. */
};

/* Closes the line that was written into `lines`. */
void draft_end_line(struct buffer *lines);

/* Writes a line, or the rest of one, and closes it. */
#define DRAFT_LINE(lines, ...) (buffer_printf(lines, __VA_ARGS__), draft_end_line(lines))

void draft_release(struct draft *draft);

/* Also releases the draft. */
void findings_add(struct findings *findings, struct draft *draft);

/* The title of an owner's origin. `owner` is a name, or NULL. */
const char *findings_library_name(const char *owner);

/* "s" unless `count` is 1. */
const char *findings_plural(uint64_t count);

/* The first few distinct names, as examples. */
struct few_names {
    const char *names[3];
    size_t count;
};

/* Takes a name (see names.h), and ignores NULL. */
void few_names_add(struct few_names *few, const char *name);
