#include "tools/report/output_file.h"

#include "common/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static mode_t new_file_mode(void)
{
    mode_t mask = umask(0);
    umask(mask);
    return DEFFILEMODE & ~mask;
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
    file->stream = fdopen(fd, "w");
    if (!file->stream)
        file_close(fd);
    return file->stream != NULL;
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

bool output_file_open(struct output_file *file, const char *path)
{
    *file = (struct output_file){0};
    signal(SIGXFSZ, SIG_IGN); /* A size limit then gives an error, and no leftover file. */
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode)) {
        file->stream = fopen(path, "we");
        return file->stream != NULL;
    }
    if (exists && access(path, W_OK) != 0)
        return false;
    file->target = exists ? realpath(path, NULL) : strdup(path);
    if (open_temporary(file, exists ? status.st_mode & ACCESSPERMS : new_file_mode()))
        return true;
    release(file);
    return false;
}

/* The errno of an earlier failure is gone, so one more byte brings it back. */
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
        flush(file->stream) && (!keep || !file->temporary || fsync(fileno(file->stream)) == 0);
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
