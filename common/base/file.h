/* File access that a host process cannot notice. Failures set errno.
 *
 * Hold a descriptor only within one operation: a host may close every descriptor at any time
 * between two of its calls, and then reuse the numbers. */
#pragma once

#include "common/base/buffer.h"

#include <sys/stat.h>

/* Like open, but close-on-exec and never 0, 1 or 2. A new file is private to its owner. */
int file_open(const char *path, int flags);

/* Gives `fd` if it is above 2; else moves it there, close-on-exec. Passes -1 through. */
int file_move_above_stdio(int fd);

/* Closes `fd`, if it is not -1, and keeps errno. */
void file_close(int fd);

static inline bool file_is_same(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* For a descriptor that was open for long: whether it is still the file of `opened`. */
bool file_is_still(int fd, const struct stat *opened);

/* Closes it only then.
 * False if it is not, or if closing tells of a lost write. Keeps errno otherwise. */
bool file_close_if_same(int fd, const struct stat *opened);

/* Whether a file may grow to `size_bytes` without raising SIGXFSZ. Sets EFBIG if not. */
bool file_size_allowed(uint64_t size_bytes);

/* Writes all of `bytes` at the current offset. The caller checks file_size_allowed first. */
bool file_write(int fd, struct view bytes);

/* Reads exactly `size` bytes. A file that ends early gives ENODATA. */
bool file_read_at(int fd, void *data, size_t size, uint64_t offset);

/* Appends a regular file, or one of /proc or /sys, to *content. Anything else gives EINVAL
 * without being opened, and a file of more than `limit_bytes` gives EFBIG. */
bool file_read(const char *path, size_t limit_bytes, struct buffer *content);

/* Like mkdir -p, with new folders private to their owner. */
bool file_make_folders(const char *path);

/* Writes "jitlens: ", the printable form of the message, and a newline to descriptor 2 in one
 * write. It leaves stdio alone and raises no SIGPIPE or SIGXFSZ. */
void file_warn(const char *message);
