#include "tools/extract/folder.h"

#include "common/base/file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_STEM_BYTES = 160
};

/* Unlike those of file_make_folders, these are as open as the umask allows. */
static void make_folders(const char *path)
{
    char *part = strdup(path);
    for (char *end = part; end && *end && (end = strchr(end + 1, '/'));) {
        *end = 0;
        mkdir(part, ACCESSPERMS);
        *end = '/';
    }
    free(part);
}

bool extract_folder_open(struct extract_folder *folder, const char *path)
{
    make_folders(path);
    bool exists = mkdir(path, ACCESSPERMS) == 0 || errno == EEXIST;
    *folder = (struct extract_folder){.fd = exists ? file_open(path, O_PATH | O_DIRECTORY) : -1};
    return folder->fd >= 0;
}

void extract_folder_close(struct extract_folder *folder)
{
    file_close(folder->fd);
    intern_release(&folder->stems);
}

bool extract_folder_holds(const struct extract_folder *folder, const char *path)
{
    struct stat own, parent;
    char *copy = strdup(path);
    bool holds = copy && fstat(folder->fd, &own) == 0 && stat(dirname(copy), &parent) == 0 &&
                 file_is_same(&own, &parent);
    free(copy);
    return holds;
}

void extract_folder_new_stem(struct extract_folder *folder, const char *source, struct buffer *stem)
{
    const char *slash = strrchr(source, '/');
    const char *name = slash ? slash + 1 : source;
    buffer_truncate(stem, 0);
    for (size_t i = 0; name[i] && i < MAX_STEM_BYTES; i++) {
        bool is_safe = isalnum((uint8_t)name[i]) || (i && strchr(".-+", name[i]));
        buffer_add(stem, view_of(is_safe ? &name[i] : "_", 1));
    }
    if (!stem->size)
        buffer_add_string(stem, "_");
    size_t size = stem->size;
    for (size_t copy = 2; !stem->failed && intern_find(&folder->stems, buffer_view(stem)); copy++) {
        buffer_truncate(stem, size);
        buffer_printf(stem, "~%zu", copy);
    }
    stem->failed |= !intern_add(&folder->stems, buffer_view(stem));
}

static bool has_content(const struct extract_folder *folder, const char *name, struct view content)
{
    uint8_t block[65536];
    int fd = openat(folder->fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    bool is_same = fd >= 0;
    for (size_t done = 0; is_same && done < content.size; done += sizeof(block)) {
        size_t size = content.size - done < sizeof(block) ? content.size - done : sizeof(block);
        is_same =
            file_read_at(fd, block, size, done) && memcmp(block, content.data + done, size) == 0;
    }
    file_close(fd);
    return is_same;
}

static bool write_and_rename(const struct extract_folder *folder, const char *name,
                             struct view content)
{
    char temporary[32];
    snprintf(temporary, sizeof(temporary), ".jitlens-%d", getpid());
    if (!file_size_allowed(content.size))
        return false;
    unlinkat(folder->fd, temporary, 0); /* Of a process that was killed. */
    int fd = file_move_above_stdio(
        openat(folder->fd, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE));
    if (fd < 0)
        return false;
    bool written = file_write(fd, content);
    written &= close(fd) == 0;
    if (written && renameat(folder->fd, temporary, folder->fd, name) == 0)
        return true;
    int error = errno;
    unlinkat(folder->fd, temporary, 0);
    errno = error;
    return false;
}

bool extract_folder_write(const struct extract_folder *folder, const char *name,
                          struct view content, bool replace)
{
    struct stat status;
    if (replace || fstatat(folder->fd, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return write_and_rename(folder, name, content);
    bool is_same = S_ISREG(status.st_mode) && (uint64_t)status.st_size == content.size &&
                   has_content(folder, name, content);
    errno = EEXIST;
    return is_same;
}
