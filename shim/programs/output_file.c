#include "shim/programs/output_file.h"

#include "common/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

bool output_file_can_be_replaced(const char *path)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return errno == ENOENT;
    return S_ISREG(status.st_mode) && status.st_nlink == 1 && access(path, W_OK) == 0;
}

/* A caller that made an empty file for the output may hold it open, and read the result through
 * that descriptor. */
bool output_file_prepare(struct output_file *file, const char *path, struct view content,
                         bool as_new_file)
{
    struct stat status;
    file->path = path;
    bool keeps_mode = !as_new_file && stat(path, &status) == 0;
    file->is_in_place = keeps_mode && status.st_size == 0;
    if (!file->is_in_place)
        buffer_printf(&file->temporary, "%.*s.jitlens-%" PRIx64, (int)(basename(path) - path), path,
                      file_unique_number());
    int fd = file->is_in_place ? open(path, O_WRONLY | O_CLOEXEC)
                               : open(buffer_string(&file->temporary),
                                      O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, 0666);
    bool ok = fd >= 0 && file_size_allowed(content.size) && file_write(fd, content);
    if (ok && keeps_mode && !file->is_in_place)
        fchmod(fd, status.st_mode & ACCESSPERMS);
    return fd >= 0 && close(fd) == 0 && ok;
}

bool output_file_finish(struct output_file *file, bool keep)
{
    const char *temporary = buffer_string(&file->temporary);
    keep = keep && (!*temporary || rename(temporary, file->path) == 0);
    if (!keep && *temporary)
        unlink(temporary);
    if (!keep && file->is_in_place)
        (void)!truncate(file->path, 0);
    buffer_release(&file->temporary);
    return keep;
}
