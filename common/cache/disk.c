#include "common/cache/disk.h"

#include "common/base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

enum {
    FIRST_PAUSE_NS = 50 * 1000,
    LONGEST_PAUSE_NS = 2 * 1000 * 1000
};

enum reason disk_read_failure(int error)
{
    if (error == ENOENT || error == ENOTDIR)
        return REASON_NOT_CACHED;
    return error == ENOMEM ? REASON_OUT_OF_MEMORY : REASON_STORE_UNREADABLE;
}

enum reason disk_write_failure(int error)
{
    switch (error) {
    case ENOSPC:
    case EDQUOT:
        return REASON_STORE_FULL;
    case EFBIG:
        return REASON_FILE_SIZE_LIMIT;
    case ENOMEM:
        return REASON_OUT_OF_MEMORY;
    default:
        return REASON_STORE_UNWRITABLE;
    }
}

bool disk_is_private(const struct stat *status)
{
    return status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

enum reason disk_open(struct disk_file *file, const char *path, int flags)
{
    bool reading = (flags & O_ACCMODE) == O_RDONLY;
    enum reason (*failure)(int) = reading ? disk_read_failure : disk_write_failure;
    *file = (struct disk_file){.fd = file_open(path, flags | O_NOFOLLOW | O_NONBLOCK)};
    enum reason reason = REASON_NONE;
    if (file->fd < 0 || fstat(file->fd, &file->status) != 0)
        reason = failure(errno);
    else if (!S_ISREG(file->status.st_mode))
        reason = failure(EINVAL);
    else if (!disk_is_private(&file->status))
        reason = REASON_STORE_UNSAFE;
    if (reason)
        disk_close(file);
    return reason;
}

static bool set_lock(int fd, short type)
{
    return fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = type, .l_whence = SEEK_SET}) == 0;
}

/* Polls, because a blocking wait could end early only by a signal, and those are the host's. */
static enum reason lock_until(struct disk_file *file, uint64_t deadline_ns)
{
    uint64_t pause_ns = FIRST_PAUSE_NS;
    while (!set_lock(file->fd, F_WRLCK)) {
        if (errno != EAGAIN && errno != EACCES && errno != EINTR)
            return disk_write_failure(errno);
        if (clock_monotonic_ns() >= deadline_ns)
            return REASON_STORE_BUSY;
        clock_sleep_ns(pause_ns);
        if (pause_ns < LONGEST_PAUSE_NS)
            pause_ns *= 2;
    }
    /* A thread cancelled from here on would keep the lock for as long as its process lives. */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &file->cancel_state);
    file->locked = true;
    return fstat(file->fd, &file->status) == 0 ? REASON_NONE : disk_write_failure(errno);
}

enum reason disk_open_locked(struct disk_file *file, const char *path, int flags, unsigned wait_ms)
{
    uint64_t deadline_ns = clock_monotonic_ns() + wait_ms * NS_PER_MS;
    do {
        enum reason reason = disk_open(file, path, flags | O_RDWR);
        if (!reason)
            reason = lock_until(file, deadline_ns);
        if (!reason && file->status.st_nlink > 0)
            return REASON_NONE;
        disk_close(file);
        if (reason)
            return reason;
    } while (clock_monotonic_ns() < deadline_ns); /* The last holder unlinked it. */
    return REASON_STORE_BUSY;
}

enum reason disk_write_at(const struct disk_file *file, struct view bytes, uint64_t offset)
{
    for (size_t done = 0; done < bytes.size;) {
        ssize_t count =
            pwrite(file->fd, bytes.data + done, bytes.size - done, (off_t)(offset + done));
        if (count < 0 && errno != EINTR)
            return disk_write_failure(errno);
        done += count > 0 ? (size_t)count : 0;
    }
    return REASON_NONE;
}

void disk_close(struct disk_file *file)
{
    /* Closing alone would leave the lock with any child that was forked in the meantime. */
    if (file->locked)
        set_lock(file->fd, F_UNLCK);
    file_close(file->fd);
    if (file->locked)
        pthread_setcancelstate(file->cancel_state, NULL);
    file->fd = -1;
    file->locked = false;
}

DIR *disk_open_folder(const char *path)
{
    int fd = file_open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    DIR *folder = fd >= 0 ? fdopendir(fd) : NULL;
    if (!folder)
        file_close(fd);
    return folder;
}

struct buffer disk_path(const char *folder, const char *name)
{
    struct buffer path = {0};
    buffer_add_string(&path, folder);
    buffer_add_string(&path, "/");
    buffer_add_string(&path, name);
    return path;
}

bool disk_remove(const char *folder, const char *name)
{
    struct buffer path = disk_path(folder, name);
    bool removed = !path.failed && unlink(buffer_string(&path)) == 0;
    int error = path.failed ? ENOMEM : errno;
    buffer_release(&path);
    errno = error;
    return removed;
}

uint64_t disk_modified_us(const struct stat *status)
{
    if (status->st_mtim.tv_sec < 0)
        return 0;
    return (uint64_t)status->st_mtim.tv_sec * 1000000 + (uint64_t)status->st_mtim.tv_nsec / 1000;
}

void disk_touch(int fd, uint64_t time_us)
{
    struct timespec time = {(time_t)(time_us / 1000000), (long)(time_us % 1000000 * 1000)};
    futimens(fd, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, time});
}
