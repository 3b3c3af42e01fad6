#include "common/base/file.h"

#include "common/base/clock.h"
#include "common/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

int file_open(const char *path, int flags)
{
    int fd;
    do
        fd = open(path, flags | O_CLOEXEC | O_NOCTTY, 0600);
    while (fd < 0 && errno == EINTR);
    return file_move_above_stdio(fd);
}

int file_move_above_stdio(int fd)
{
    if (fd < 0 || fd > STDERR_FILENO)
        return fd;
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    file_close(fd);
    return moved;
}

void file_close(int fd)
{
    int error = errno;
    if (fd >= 0)
        close(fd);
    errno = error;
}

DIR *file_list_folder(int fd)
{
    DIR *folder = fd >= 0 ? fdopendir(fd) : NULL;
    if (!folder)
        file_close(fd);
    return folder;
}

uint64_t file_unique_number(void)
{
    uint64_t number = clock_monotonic_ns(); /* Used if the kernel has no entropy yet. */
    (void)!getrandom(&number, sizeof(number), GRND_NONBLOCK);
    return number;
}

bool file_is_still(int fd, const struct stat *opened)
{
    struct stat status;
    return fd >= 0 && fstat(fd, &status) == 0 && file_is_same(&status, opened);
}

bool file_close_if_same(int fd, const struct stat *opened)
{
    return file_is_still(fd, opened) && close(fd) == 0;
}

bool file_size_allowed(uint64_t size_bytes)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || size_bytes <= limit.rlim_cur)
        return true;
    errno = EFBIG;
    return false;
}

bool file_write(int fd, struct view bytes)
{
    for (size_t done = 0; done < bytes.size;) {
        ssize_t count = write(fd, bytes.data + done, bytes.size - done);
        if (count < 0 && errno != EINTR)
            return false;
        done += count > 0 ? (size_t)count : 0;
    }
    return true;
}

bool file_read_at(int fd, void *data, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = pread(fd, (char *)data + done, size - done, (off_t)(offset + done));
        if (count == 0)
            errno = ENODATA;
        if (count <= 0 && errno != EINTR)
            return false;
        done += count > 0 ? (size_t)count : 0;
    }
    return true;
}

static bool fail_with(int error)
{
    errno = error;
    return false;
}

/* Reads to the end and does not rely on the size, since files in /proc report a size of 0. */
static bool read_to_end(int fd, size_t expected_bytes, size_t limit_bytes, struct buffer *content)
{
    size_t start = content->size;
    for (size_t step = expected_bytes ? expected_bytes + 1 : 4096;; step = 4096) {
        bool has_room = content->capacity > content->size + 1 && content->size > start;
        if (!has_room && !buffer_reserve(content, step))
            return fail_with(ENOMEM);
        ssize_t count =
            read(fd, content->data + content->size, content->capacity - content->size - 1);
        if (count == 0)
            return true;
        if (count < 0 && errno != EINTR)
            return false;
        buffer_extend(content, count > 0 ? (size_t)count : 0);
        if (content->size - start > limit_bytes)
            return fail_with(EFBIG);
    }
}

/* The type is checked first: opening a named pipe wakes its writer, and closing it kills it. */
bool file_read(const char *path, size_t limit_bytes, struct buffer *content)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    if (!S_ISREG(status.st_mode))
        return fail_with(S_ISDIR(status.st_mode) ? EISDIR : EINVAL);
    if ((uint64_t)status.st_size > limit_bytes)
        return fail_with(EFBIG);
    int fd = file_open(path, O_RDONLY | O_NONBLOCK);
    bool ok = fd >= 0 && read_to_end(fd, (size_t)status.st_size, limit_bytes, content);
    file_close(fd);
    return ok;
}

static bool make_folder(const char *path)
{
    struct stat status;
    if (mkdir(path, 0700) == 0)
        return true;
    int error = errno;
    if (stat(path, &status) != 0)
        return fail_with(error);
    return S_ISDIR(status.st_mode) || fail_with(ENOTDIR);
}

bool file_make_folders(const char *path)
{
    if (make_folder(path))
        return true;
    char *partial = errno == ENOENT && *path ? strdup(path) : NULL;
    if (!partial)
        return false;
    bool ok = true;
    for (char *slash = strchr(partial + 1, '/'); ok && slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        ok = make_folder(partial);
        *slash = '/';
    }
    free(partial);
    return ok && make_folder(path);
}

/* Blocks SIGPIPE and SIGXFSZ during the write, and discards the one that the write raised. */
static void write_without_signals(int fd, struct view bytes)
{
    sigset_t blocked;
    sigset_t previous;
    sigset_t pending;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &blocked, &previous);
    sigpending(&pending);

    if (!file_write(fd, bytes) && (errno == EPIPE || errno == EFBIG)) {
        int raised = errno == EPIPE ? SIGPIPE : SIGXFSZ;
        sigemptyset(&blocked);
        sigaddset(&blocked, raised);
        if (!sigismember(&pending, raised))
            sigtimedwait(&blocked, NULL, &(struct timespec){0});
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

bool file_warnings_are_off;

void file_warn(const char *message)
{
    if (file_warnings_are_off)
        return;
    struct buffer line = {0};
    buffer_add_string(&line, "jitlens: ");
    text_add_printable(&line, view_of_string(message));
    buffer_add_string(&line, "\n");
    if (!line.failed)
        write_without_signals(STDERR_FILENO, buffer_view(&line));
    buffer_release(&line);
}
