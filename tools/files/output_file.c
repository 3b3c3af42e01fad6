#include "tools/files/output_file.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "tools/cli/errors.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    HEAD_BYTES = 1024
};

static mode_t new_file_mode(void)
{
    mode_t mask = umask(0);
    umask(mask);
    return DEFFILEMODE & ~mask;
}

static bool open_stream(struct output_file *file, int fd)
{
    file->stream = fd >= 0 ? fdopen(fd, "w") : NULL;
    if (!file->stream)
        file_close(fd);
    return file->stream != NULL;
}

static bool open_temporary(struct output_file *file, mode_t mode)
{
    char *name;
    if (!file->target || asprintf(&name, "%s.XXXXXX", file->target) < 0)
        return false;
    int fd = mkostemp(name, O_CLOEXEC);
    if (fd < 0) {
        free(name);
        return false;
    }
    file->temporary = name;
    fchmod(fd, mode); /* Some filesystems have no modes. */
    return open_stream(file, fd);
}

static void release(struct output_file *file)
{
    int error = errno;
    if (file->temporary)
        unlink(file->temporary);
    free(file->temporary);
    free(file->target);
    *file = (struct output_file){0};
    errno = error;
}

/* The inherited descriptor that the path stands for, or -1. */
static int descriptor_of(const char *path)
{
    if (strcmp(path, "/dev/stdout") == 0)
        return STDOUT_FILENO;
    if (strcmp(path, "/dev/stderr") == 0)
        return STDERR_FILENO;
    struct view typed = view_of_string(path);
    uint64_t number;
    bool is_numbered = (view_starts_with(typed, view_of_string("/dev/fd/")) ||
                        view_starts_with(typed, view_of_string("/proc/self/fd/"))) &&
                       text_parse_u64(view_of_string(basename(path)), &number) && number <= INT_MAX;
    return is_numbered ? (int)number : -1;
}

bool output_file_is_stdout(const char *path)
{
    return descriptor_of(path) == STDOUT_FILENO;
}

static bool is_of_kind(const char *path, const struct output_kind *kind)
{
    char bytes[HEAD_BYTES];
    int fd = kind->start ? file_open(path, O_RDONLY | O_NONBLOCK) : -1;
    ssize_t size = fd >= 0 ? read(fd, bytes, sizeof(bytes)) : 0;
    file_close(fd);
    struct view head = view_of(bytes, size > 0 ? (size_t)size : 0);
    return head.size && view_starts_with(head, view_of_string(kind->start)) &&
           view_contains(head, view_of_string(kind->mark));
}

/* Whether writing there would destroy something that the command did not make. */
static bool would_destroy(const char *path, const struct stat *status,
                          const struct output_kind *kind)
{
    if (S_ISREG(status->st_mode))
        return status->st_size > 0 && !is_of_kind(path, kind);
    return kind->is_named_by_tool || S_ISBLK(status->st_mode) || S_ISLNK(status->st_mode);
}

bool output_file_open(struct output_file *file, const char *path, const struct output_kind *kind,
                      bool force)
{
    *file = (struct output_file){0};
    /* A write past RLIMIT_FSIZE then fails, and the temporary file is removed. */
    signal(SIGXFSZ, SIG_IGN);
    if (descriptor_of(path) >= 0)
        return open_stream(file, fcntl(descriptor_of(path), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    struct stat status;
    bool is_followed = !kind->is_named_by_tool && stat(path, &status) == 0;
    bool exists = is_followed || lstat(path, &status) == 0;
    if (exists && !force && would_destroy(path, &status, kind)) {
        errno = EEXIST;
        return false;
    }
    if (is_followed && !S_ISREG(status.st_mode))
        return open_stream(file, file_open(path, O_WRONLY));
    if (is_followed && access(path, W_OK) != 0)
        return false;
    file->replaces = exists;
    file->target = is_followed ? realpath(path, NULL) : strdup(path);
    if (open_temporary(file, is_followed ? status.st_mode & ACCESSPERMS : new_file_mode()))
        return true;
    release(file);
    return false;
}

/* If an earlier write failed, its errno is lost. Writing one more byte makes it fail again. */
static bool flush(FILE *stream)
{
    errno = EIO;
    if (ferror(stream))
        fputc('\n', stream);
    return fflush(stream) == 0 && !ferror(stream);
}

bool output_file_close(struct output_file *file, bool keep)
{
    bool written =
        flush(file->stream) && (!keep || !file->replaces || fsync(fileno(file->stream)) == 0);
    written &= fclose(file->stream) == 0;
    if (keep && written && file->temporary) {
        written = rename(file->temporary, file->target) == 0;
        if (written) {
            free(file->temporary);
            file->temporary = NULL;
        }
    }
    release(file);
    return written || !keep;
}

int output_file_error(const char *path, const struct output_kind *kind)
{
    if (errno == EEXIST)
        return error_print("%s exists and is not %s; --force replaces it", path, kind->name);
    return error_print("cannot write %s: %s", path, strerror(errno));
}
