/* File access for the store: it checks owners, takes locks, and turns errors into reasons. */
#pragma once

#include "common/base/file.h"
#include "common/base/reason.h"

/* Ends the name of a damaged file that was set aside. */
#define DISK_DAMAGED_SUFFIX ".damaged"

/* The file in a store's root that shard_sizes.h describes. */
#define DISK_LEDGER_NAME "ledger"

/* The reason for an errno value. A file that is absent gives REASON_NOT_CACHED when read. */
enum reason disk_read_failure(int error);
enum reason disk_write_failure(int error);

/* Whether this user owns it and no other can write it. */
bool disk_is_private(const struct stat *status);

/* An open regular file that is private to this user. */
struct disk_file {
    int fd;
    struct stat status;
    bool locked;
    int cancel_state;
};

/* `flags` as for open; a symbolic link is not followed. O_CREAT also makes the file's folder, since
 * other processes remove a folder once it is empty. A failure leaves nothing to close. */
enum reason disk_open(struct disk_file *file, const char *path, int flags);

/* The same for FOLDER/NAME. */
enum reason disk_open_in(struct disk_file *file, const char *folder, const char *name, int flags);

/* Opens for writing and takes the file's one lock, or gives REASON_STORE_BUSY after `wait_ms`.
 * The lock belongs to the open file, so it works among threads and across PID namespaces, and
 * ends with a killed holder. Its holder may unlink the file. */
enum reason disk_open_locked(struct disk_file *file, const char *path, int flags, unsigned wait_ms);

/* The caller checks file_size_allowed first. */
enum reason disk_write_at(const struct disk_file *file, struct view bytes, uint64_t offset);

/* Unlocks and closes. Safe after a failed open. */
void disk_close(struct disk_file *file);

/* NULL, with errno set, on failure. Follows no symbolic link. */
DIR *disk_open_folder(const char *path);

/* The sum of `visit` over the path of each item in ROOT/FOLDER, "." included. */
uint64_t disk_sum_over(const char *root, const char *folder, uint64_t (*visit)(const char *path));

/* FOLDER/NAME. The caller checks and releases it. */
struct buffer disk_path(const char *folder, const char *name);

/* Unlinks FOLDER/NAME. False, with errno set, on failure. */
bool disk_remove(const char *folder, const char *name);

/* What a file takes on disk, as du counts. */
static inline uint64_t disk_bytes_of(const struct stat *status)
{
    return (uint64_t)status->st_blocks * 512;
}

/* The same for FOLDER/NAME itself, or 0 if it is absent. */
uint64_t disk_bytes_at(const char *folder, const char *name);

/* Modification times, since 1970. */
uint64_t disk_modified_us(const struct stat *status);
void disk_touch(int fd, uint64_t time_us);
