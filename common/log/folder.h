/* The files of a log folder: their names, and the bounds of the default folder. */
#pragma once

#include "common/base/buffer.h"

enum {
    LOG_FOLDER_MAX_DAYS = 30,
    LOG_FOLDER_MAX_FILES = 1000,
    LOG_FOLDER_MAX_BYTES = 256 << 20,
    LOG_FILE_MAX_BYTES = 32 << 20
};

/* Makes `folder`, if need be, and an empty log under a new name. Gives a descriptor for appending
 * and replaces *path; or -1, with errno set. */
int log_folder_create_file(const char *folder, struct buffer *path);

/* Removes the logs that were written to longest ago, until the rest are within both limits and
 * within LOG_FOLDER_MAX_DAYS. Files that log_folder_create_file did not name are neither counted
 * nor touched. */
void log_folder_prune(const char *folder, size_t max_files, uint64_t max_bytes);
