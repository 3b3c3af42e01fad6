#include "tools/snapshot/content.h"

#include "common/base/file.h"
#include "tools/snapshot/paths.h"
#include "tools/snapshot/triton_group.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

enum {
    MAX_GROUP_BYTES = 1 << 20
};

static bool is_unchanged(int fd, const struct snapshot_file *found)
{
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
           clock_ns_of(status.st_ctim) == found->changed_ns &&
           (uint64_t)status.st_size == found->size_bytes;
}

/* The kernel refuses a read lease on such a file. A writer that comes during our lease has a signal
 * sent to us, so we choose one that does nothing. A file server may refuse any lease. */
static bool is_being_written(int fd, const char *root)
{
    struct filesystem filesystem;
    if (fcntl(fd, F_SETSIG, SIGURG) != 0)
        return false;
    if (fcntl(fd, F_SETLEASE, F_RDLCK) != 0)
        return errno == EAGAIN && filesystem_of(root, &filesystem) && !filesystem.is_network;
    fcntl(fd, F_SETLEASE, F_UNLCK);
    return false;
}

static int open_found(const struct snapshot *snapshot, const struct snapshot_file *found)
{
    const int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    const char *path = snapshot_folder_of(snapshot, found->cache)->path;
    int root = file_open(path, O_RDONLY | O_DIRECTORY);
    int folder = root < 0 ? -1 : paths_open_folder(root, found->folder);
    int fd = folder < 0 ? -1 : openat(folder, found->name, flags | O_NOATIME);
    if (fd < 0 && errno == EPERM) /* Only its owner may spare a file's time of access. */
        fd = openat(folder, found->name, flags);
    file_close(folder);
    file_close(root);
    if (fd < 0 || (is_unchanged(fd, found) && !is_being_written(fd, path)))
        return fd;
    close(fd);
    errno = EAGAIN;
    return -1;
}

bool content_read_chunk(const struct snapshot *snapshot, const struct snapshot_file *found,
                        size_t number, struct buffer *chunk)
{
    int fd = open_found(snapshot, found);
    if (fd < 0)
        return false;
    size_t size = file_chunk(found, number).size_bytes;
    buffer_truncate(chunk, 0);
    bool ok = file_read_at(fd, buffer_extend(chunk, size), size, number * CHUNK_BYTES);
    if (!is_unchanged(fd, found)) {
        ok = false;
        errno = EAGAIN;
    }
    file_close(fd);
    if (ok && triton_group_is_named(found->name) && found->size_bytes <= MAX_GROUP_BYTES) {
        struct buffer group = *chunk;
        *chunk = (struct buffer){0};
        triton_group_move(buffer_view(&group), "", chunk);
        buffer_release(&group);
    }
    return ok;
}

bool content_describe(const struct snapshot *snapshot, const struct snapshot_file *found,
                      struct snapshot_file *saved)
{
    *saved = *found;
    if (*found->target)
        return true;
    struct buffer chunk = {0};
    bool ok = true;
    saved->size_bytes = 0;
    /* An empty file is opened too, since it may be one that a writer has only just made. */
    for (size_t number = 0; ok && (number == 0 || number < file_chunk_count(found)); number++) {
        ok = content_read_chunk(snapshot, found, number, &chunk);
        const struct digest chain[] = {saved->content, digest_of(buffer_view(&chunk))};
        saved->content = digest_of(view_of(chain, sizeof(chain)));
        saved->size_bytes += chunk.size;
    }
    int error = errno;
    buffer_release(&chunk);
    errno = error;
    return ok;
}
