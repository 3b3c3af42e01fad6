/* Which logs a report covers. A zeroed set is empty. */
#pragma once

#include "tools/report/process_log.h"

struct log_file {
    char *path;
    struct log_heading heading;
    uint64_t device, inode;
    time_t written_at;
};

struct log_set {
    struct log_file *files;
    size_t count;
};

/* Adds a file, or every *.jsonl in a folder. Rejects a path that cannot be read. */
void log_set_add(struct log_set *set, const char *path, struct reading *reading);

/* Orders the logs by the start of their processes, and drops any that was added twice. */
void log_set_sort(struct log_set *set);

void log_set_keep_run(struct log_set *set, name_id run);

/* Keeps the run of the process that started last. The set must be sorted. */
void log_set_keep_latest_run(struct log_set *set);

void log_set_release(struct log_set *set);
