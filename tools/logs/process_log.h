/* Reads the log of one process, an event at a time. docs/log.md has the format.
 *
 *     struct process_log log;
 *     if (process_log_open(&log, file, problems))
 *         for (struct event event; process_log_next(&log, &event);)
 *             ...
 *     process_log_close(&log);
 */
#pragma once

#include "common/image/select.h"
#include "tools/base/keyed_rows.h"
#include "tools/logs/event.h"
#include "tools/logs/line_reader.h"
#include "tools/logs/log_set.h"

struct process_log {
    const char *path;
    struct log_heading heading;
    cJSON *records[LOG_KIND_COUNT]; /* An array for each kind but events and look-ups; or NULL. */
    bool truncated;                 /* The log reached its size cap. */

    /* From the driver's record. */
    unsigned driver_version;
    const char *devices;  /* A name such as "2 x NVIDIA H100 (sm_90)", or NULL. */
    const char *switches; /* A name such as "CUDA_CACHE_DISABLE=1", or NULL. */
    bool forces_jit, forbids_jit;

    /* Private to the reader. */
    struct log_problems *problems;
    struct line_reader lines;
    struct buffer arena, lookup_arena;
    uint64_t *event_offsets;
    size_t event_count, events_read;
    struct keyed_rows calls; /* By id: the events that have look-ups, or were pending. */
    struct intern keys;      /* Of the cache entries that the events so far have used. */
    size_t pending_count;
    struct linked_lookup *lookups;
    size_t lookup_count;
    struct lookup *event_lookups; /* Of the current event. */
};

/* Reads all but the events. Each line that must be left out is added to *problems, now or by
 * process_log_next. False if the file gave no record. Close the log either way. */
bool process_log_open(struct process_log *log, const struct log_file *file,
                      struct log_problems *problems);

/* False after the last event. */
bool process_log_next(struct process_log *log, struct event *event);

void process_log_close(struct process_log *log);

/* The latest record of a kind that `records` holds, or NULL. */
const cJSON *process_log_latest(const struct process_log *log, enum log_kind kind);

/* The GPU `device`, such as "sm_90", with this log's driver. Any other text gives an `sm` of 0. */
struct select_target logged_target(const struct process_log *log, const char *device);

/* A load's image, as far as the log describes it: entries with a kind, an architecture and a PTX
 * version, but no bytes. Of the several containers of -rdc code, it gives the one with the gravest
 * verdict. Free it with image_release. */
struct image logged_image(const struct process_log *log, const struct event *load);
