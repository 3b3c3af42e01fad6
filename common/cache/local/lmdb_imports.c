#include "common/cache/local/lmdb_imports.h"

#include <errno.h>
#include <stdio.h>
#include <sys/statfs.h>
#include <sys/uio.h>

int lmdb_open(const char *path, int flags, ...);
int lmdb_close(int fd);
ssize_t lmdb_pread(int fd, void *data, size_t size, off_t offset);
ssize_t lmdb_pwrite(int fd, const void *data, size_t size, off_t offset);
ssize_t lmdb_pwritev(int fd, const struct iovec *parts, int count, off_t offset);
ssize_t lmdb_writev(int fd, const struct iovec *parts, int count);
off_t lmdb_lseek(int fd, off_t offset, int whence);
void *lmdb_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset);
int lmdb_munmap(void *address, size_t size);
int lmdb_fstatfs(int fd, struct statfs *status);

/* For an archive that was built with large-file names. */
__typeof__(lmdb_open) lmdb_open64 __attribute__((alias("lmdb_open")));
__typeof__(lmdb_pread) lmdb_pread64 __attribute__((alias("lmdb_pread")));
__typeof__(lmdb_pwrite) lmdb_pwrite64 __attribute__((alias("lmdb_pwrite")));
__typeof__(lmdb_pwritev) lmdb_pwritev64 __attribute__((alias("lmdb_pwritev")));
__typeof__(lmdb_lseek) lmdb_lseek64 __attribute__((alias("lmdb_lseek")));
__typeof__(lmdb_mmap) lmdb_mmap64 __attribute__((alias("lmdb_mmap")));

/* LMDB writes here only when an assertion fails. */
FILE *lmdb_stderr;

__attribute__((constructor)) static void bind_stderr(void)
{
    lmdb_stderr = stderr;
}

static _Thread_local struct {
    int fd;
    struct buffer *content;
    off_t position;
} lent;

void lmdb_lend(int fd, struct buffer *content)
{
    lent.fd = fd;
    lent.content = content;
}

int lmdb_open(const char *path, int flags, ...)
{
    (void)path, (void)flags;
    return lent.fd;
}

int lmdb_close(int fd)
{
    (void)fd;
    return 0;
}

ssize_t lmdb_pread(int fd, void *data, size_t size, off_t offset)
{
    (void)fd;
    struct view part;
    if (!view_slice(buffer_view(lent.content), (uint64_t)offset, size, &part))
        return 0;
    memcpy(data, part.data, size);
    return (ssize_t)size;
}

ssize_t lmdb_pwrite(int fd, const void *data, size_t size, off_t offset)
{
    (void)fd;
    struct buffer *content = lent.content;
    size_t end = (size_t)offset + size;
    if (end >= content->capacity) {
        errno = ENOMEM;
        return -1;
    }
    if (end > content->size) {
        size_t growth = end - content->size;
        memset(buffer_extend(content, growth), 0, growth);
    }
    memcpy(content->data + offset, data, size);
    return (ssize_t)size;
}

ssize_t lmdb_pwritev(int fd, const struct iovec *parts, int count, off_t offset)
{
    ssize_t done = 0;
    for (int i = 0; i < count; i++) {
        if (lmdb_pwrite(fd, parts[i].iov_base, parts[i].iov_len, offset + done) < 0)
            return -1;
        done += (ssize_t)parts[i].iov_len;
    }
    return done;
}

/* LMDB seeks from the start before each of these. */
ssize_t lmdb_writev(int fd, const struct iovec *parts, int count)
{
    return lmdb_pwritev(fd, parts, count, lent.position);
}

off_t lmdb_lseek(int fd, off_t offset, int whence)
{
    (void)fd, (void)whence;
    return lent.position = offset;
}

void *lmdb_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    (void)address, (void)size, (void)protection, (void)flags, (void)fd, (void)offset;
    return lent.content->data;
}

int lmdb_munmap(void *address, size_t size)
{
    (void)address, (void)size;
    return 0;
}

/* LMDB asks only to choose how to sync, which it never does here. */
int lmdb_fstatfs(int fd, struct statfs *status)
{
    (void)fd;
    *status = (struct statfs){0};
    return 0;
}
