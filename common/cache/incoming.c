#include "common/cache/incoming.h"

#include "common/base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LOCK_WAIT_MS = 1000
};

static const char FOLDER[] = "incoming";
static const char PREFIX[] = "entry.";

enum reason incoming_write(struct incoming *incoming, const char *root, struct view bytes)
{
    *incoming = (struct incoming){.path = disk_path(root, FOLDER), .file.fd = -1};
    struct buffer *path = &incoming->path;
    if (!file_size_allowed(bytes.size))
        return REASON_FILE_SIZE_LIMIT;
    if (!path->failed && mkdir(buffer_string(path), 0700) != 0 && errno != EEXIST)
        return disk_write_failure(errno);
    buffer_printf(path, "/%s%ld.%llx", PREFIX, syscall(SYS_gettid),
                  (unsigned long long)clock_monotonic_ns());
    if (path->failed)
        return REASON_OUT_OF_MEMORY;
    enum reason reason =
        disk_open_locked(&incoming->file, buffer_string(path), O_CREAT | O_EXCL, LOCK_WAIT_MS);
    return reason ? reason : disk_write_at(&incoming->file, bytes, 0);
}

void incoming_close(struct incoming *incoming, bool was_renamed)
{
    if (incoming->file.locked && !was_renamed)
        unlink(buffer_string(&incoming->path));
    disk_close(&incoming->file);
    buffer_release(&incoming->path);
}

static bool remove_if_abandoned(const char *folder, const char *name)
{
    struct buffer path = disk_path(folder, name);
    struct disk_file file = {.fd = -1};
    bool removed = !path.failed && !disk_open_locked(&file, buffer_string(&path), 0, 0) &&
                   unlink(buffer_string(&path)) == 0;
    disk_close(&file);
    buffer_release(&path);
    return removed;
}

uint64_t incoming_sweep(const char *root)
{
    uint64_t count = 0;
    struct buffer path = disk_path(root, FOLDER);
    DIR *folder = path.failed ? NULL : disk_open_folder(buffer_string(&path));
    for (struct dirent *item; folder && (item = readdir(folder));)
        if (view_starts_with(view_of_string(item->d_name), view_of_string(PREFIX)))
            count += remove_if_abandoned(buffer_string(&path), item->d_name);
    if (folder)
        closedir(folder);
    buffer_release(&path);
    return count;
}
