/* One process's log, read into memory. docs/log.md has the format. */
#pragma once

#include "tools/report/event.h"
#include "tools/report/line_reader.h"

enum {
    PROCESS_LOG_FORMAT = 1
};

/* From a log's first line; all 0 if that is damaged. */
struct log_heading {
    uint64_t format;
    uint64_t start_us;
    uint64_t pid;
    uint64_t rank; /* If `has_rank`. */
    bool has_rank;
    name_id host;
    name_id run;
    name_id command;
};

struct kernel_link {
    name_id name;
    uint32_t next;                 /* Counting from 1; 0 ends the list. */
    uint64_t start_us, elapsed_us; /* Of the look-up. */
};

struct process_log {
    const char *path;
    struct line_reader lines; /* Stays open, for the fields that events leave in the file. */
    struct log_heading heading;
    struct buffer process_line; /* The records as written; empty where there is none. */
    struct buffer driver_line;
    uint64_t driver_version;
    name_id devices;  /* Such as "2 x NVIDIA H100 (sm_90)". */
    name_id switches; /* Such as "CUDA_CACHE_DISABLE=1". */
    bool forces_jit, forbids_jit;
    bool truncated; /* The log reached its size cap. */
    struct event *events;
    size_t event_count;
    size_t filtered_count; /* The events that filters took out follow the others. */
    struct kernel_link *kernels;
    size_t kernel_count;
};

/* Reads the first line alone. False, with errno, when the file cannot be opened. */
bool process_log_peek(const char *path, struct reading *reading, struct log_heading *heading);

/* Reads and settles every event, and complains of each line that it must leave out. False when
 * the file gave no record. Release the log either way. Borrows `path`. */
bool process_log_read(struct process_log *log, const char *path, struct reading *reading);
void process_log_release(struct process_log *log);

/* The record at `offset`, read again; empty, after a complaint, if that fails. Valid until the
 * next call. */
struct view process_log_line(struct process_log *log, uint64_t offset, struct reading *reading);

/* The same for an event's own record, parsed. Valid until the next line is parsed. */
const cJSON *process_log_record(struct process_log *log, const struct event *event,
                                struct reading *reading);

/* The event's `stack`, or that of its failed look-up; NULL if it has none. Valid until the next
 * line is parsed. */
const cJSON *process_log_stack(struct process_log *log, const struct event *event,
                               struct reading *reading);

/* Adds "rank 3, pid 4711 on node2: python train.py". */
void process_log_describe(struct buffer *out, const struct log_heading *heading,
                          const struct reading *reading);
