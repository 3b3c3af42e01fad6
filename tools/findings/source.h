/* A source of findings. A new one is a file and a row of FINDING_SOURCES. */
#pragma once

#include "tools/findings/findings.h"

/* X(name) stands for `const struct finding_source name_source`. */
// clang-format off
#define FINDING_SOURCES(X) \
    X(failed_load) X(jit_time) X(recompiles) X(driver_cache) X(switches) X(would_fail) \
    X(tensor_maps) X(store_moved) X(reuse) X(unfinished)
// clang-format on

/* `state` starts as `state_bytes` zeroes, and lasts over all logs. All but `finish` may be NULL. */
struct finding_source {
    size_t state_bytes;
    /* Sees every record of every kind, so it must be quick. The record dies with the call. */
    void (*add_record)(void *state, const char *kind, const cJSON *record, struct reading *reading);
    /* Follows the records of that log. */
    void (*add_log)(void *state, struct process_log *log, struct reading *reading);
    void (*finish)(void *state, struct findings *findings, struct reading *reading);
    void (*release)(void *state);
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
void findings_add(struct findings *findings, struct draft *draft, struct reading *reading);

/* The last part of an owner's path; "the program" for 0. Valid as reading_text's result is. */
const char *findings_library_name(const struct reading *reading, name_id owner);

/* "s" unless `count` is 1. */
const char *findings_plural(uint64_t count);

/* The first few distinct names, as examples. */
struct few_names {
    name_id names[3];
    size_t count;
};

/* Ignores 0. */
void few_names_add(struct few_names *few, name_id name);
