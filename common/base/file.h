/* File access that a host process cannot notice. Failures set errno.
 *
 * Hold a descriptor only within one operation: a host may close every descriptor at any time
 * between two of its calls, and then reuse the numbers. */
#pragma once

#include "common/base/buffer.h"

#include <dirent.h>
#include <sys/stat.h>

/* A part of an open file. */
struct file_range {
    int fd;
    uint64_t offset;
    uint64_t size_bytes;
};

/* Like open, but close-on-exec and never 0, 1 or 2. A new file is private to its owner. */
int file_open(const char *path, int flags);

/* Gives `fd` if it is above 2; else moves it there, close-on-exec. Passes -1 through. */
int file_move_above_stdio(int fd);

/* Closes `fd`, if it is not -1, and keeps errno. */
void file_close(int fd);

/* Like fdopendir, but it closes `fd` on failure, and takes -1. */
DIR *file_list_folder(int fd);

/* Random bits for the name of a file that no other process or machine may choose too. */
uint64_t file_unique_number(void);

static inline bool file_is_same(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Whether both paths lead to one file or folder. */
static inline bool file_is_same_at(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && file_is_same(&first, &second);
}

/* Whether `fd` still refers to the file that `opened` describes. The host may have reused it. */
bool file_is_still(int fd, const struct stat *opened);

/* Closes `fd` only if file_is_still. False if it is another file now, or if the close reports a
 * failed write. */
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

/* Set in a compiler program, whose stderr is part of its result. */
extern bool file_warnings_are_off;
