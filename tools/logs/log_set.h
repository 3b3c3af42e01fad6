/* Finds the log files that a command is asked about. */
#pragma once

#include "tools/logs/json.h"
#include "tools/logs/problems.h"

#include <time.h>

/* From a log's first line; all 0 if that is damaged. The strings are names (see names.h), or NULL.
 */
struct log_heading {
    uint64_t format;
    uint64_t start_us;
    uint64_t pid;
    uint64_t rank; /* If `has_rank`. */
    bool has_rank;
    bool is_tool;         /* The log is jitlens's own, and of no process of the program. */
    bool is_for_programs; /* It is of the compiler programs below that process. */
    const char *host, *run, *command;
};

struct log_file {
    const char *path;
    struct log_heading heading;
    uint64_t device, inode;
    time_t written_at;
};

struct log_selection {
    const char *const *paths; /* Logs, and folders of *.jsonl. Ends with NULL. */
    const char *log_dir;      /* Or NULL. If this path does not exist yet, it counts as empty. */
    const char *run;          /* Or NULL. Keeps only this run. */
    bool latest_run_only;     /* Without `run`: keeps the run of the process that started last. */
};

/* In the order in which their processes started, each file once. The caller frees `files`. */
struct log_set {
    struct log_file *files;
    size_t count;
};

struct log_set log_set_find(struct log_selection selection, struct log_problems *problems);

/* `record` is of the kind "process". */
struct log_heading log_heading_of(const cJSON *record);
