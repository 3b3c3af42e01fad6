#include "common/cache/local/disk.h"

#include "common/base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    CREATE_ATTEMPTS = 8,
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

static bool make_folder_of(const char *path)
{
    char *copy = strdup(path);
    bool exists = copy && (mkdir(dirname(copy), 0700) == 0 || errno == EEXIST);
    free(copy);
    return exists;
}

static int open_in_folder(const char *path, int flags)
{
    int fd = file_open(path, flags);
    for (int i = 0; i < CREATE_ATTEMPTS && fd < 0 && errno == ENOENT && (flags & O_CREAT); i++)
        if (make_folder_of(path))
            fd = file_open(path, flags);
    return fd;
}

enum reason disk_open(struct disk_file *file, const char *path, int flags)
{
    bool reading = (flags & O_ACCMODE) == O_RDONLY;
    enum reason (*failure)(int) = reading ? disk_read_failure : disk_write_failure;
    *file = (struct disk_file){.fd = open_in_folder(path, flags | O_NOFOLLOW | O_NONBLOCK)};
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

enum reason disk_open_in(struct disk_file *file, const char *folder, const char *name, int flags)
{
    *file = (struct disk_file){.fd = -1};
    struct buffer path = disk_path(folder, name);
    enum reason reason =
        path.failed ? REASON_OUT_OF_MEMORY : disk_open(file, buffer_string(&path), flags);
    buffer_release(&path);
    return reason;
}

static bool set_lock(int fd, short type)
{
    return fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = type, .l_whence = SEEK_SET}) == 0;
}

/* Polls, because only a signal could end a blocking wait, and signals belong to the host. */
static enum reason lock_until(struct disk_file *file, uint64_t deadline_ns)
{
    uint64_t pause_ns = FIRST_PAUSE_NS;
    while (!set_lock(file->fd, F_WRLCK)) {
        if (errno != EAGAIN && errno != EACCES && errno != EINTR)
            return REASON_STORE_NO_LOCKS;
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
    return file_list_folder(file_open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW));
}

uint64_t disk_sum_over(const char *root, const char *folder, uint64_t (*visit)(const char *path))
{
    uint64_t sum = 0;
    struct buffer path = disk_path(root, folder);
    size_t folder_length = path.size;
    DIR *listing = path.failed ? NULL : disk_open_folder(buffer_string(&path));
    for (struct dirent *item; listing && (item = readdir(listing));) {
        buffer_truncate(&path, folder_length);
        buffer_printf(&path, "/%s", item->d_name);
        if (!path.failed && strcmp(item->d_name, "..") != 0)
            sum += visit(buffer_string(&path));
    }
    if (listing)
        closedir(listing);
    buffer_release(&path);
    return sum;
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

uint64_t disk_bytes_at(const char *folder, const char *name)
{
    struct stat status;
    struct buffer path = disk_path(folder, name);
    bool exists = !path.failed && lstat(buffer_string(&path), &status) == 0;
    buffer_release(&path);
    return exists ? disk_bytes_of(&status) : 0;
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
