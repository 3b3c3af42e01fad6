/* Creates the files of a log folder, and prunes the default folder to these limits. */
#pragma once

#include "common/base/buffer.h"

enum {
    LOG_FOLDER_MAX_DAYS = 30,
    LOG_FOLDER_MAX_FILES = 1000,
    LOG_FOLDER_MAX_BYTES = 256 << 20,
    LOG_FILE_MAX_BYTES = 32 << 20
};

/* Creates an empty log under a new name, and `folder` if need be. Sets *path, and returns a
 * descriptor for appending; or -1, with errno set. */
int log_folder_create_file(const char *folder, struct buffer *path);

/* Appends the path of the log that the compiler programs of one log_process_group share. */
void log_folder_name_shared_file(const char *folder, uint64_t group, struct buffer *path);

/* Removes the logs that were written to longest ago, until the rest are within both limits and
 * within LOG_FOLDER_MAX_DAYS. Files that the functions above did not name are neither counted
 * nor touched. */
void log_folder_prune(const char *folder, size_t max_files, uint64_t max_bytes);
