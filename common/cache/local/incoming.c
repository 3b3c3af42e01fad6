#include "common/cache/local/incoming.h"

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

static enum reason create(struct incoming *incoming, const char *root, uint64_t size_bytes)
{
    *incoming = (struct incoming){.path = disk_path(root, FOLDER), .file.fd = -1};
    struct buffer *path = &incoming->path;
    buffer_printf(path, "/%s%ld.%llx", PREFIX, syscall(SYS_gettid),
                  (unsigned long long)clock_monotonic_ns());
    if (path->failed)
        return REASON_OUT_OF_MEMORY;
    if (!file_size_allowed(size_bytes))
        return REASON_FILE_SIZE_LIMIT;
    return disk_open_locked(&incoming->file, buffer_string(path), O_CREAT | O_EXCL, LOCK_WAIT_MS);
}

enum reason incoming_write(struct incoming *incoming, const char *root, struct view bytes)
{
    enum reason reason = create(incoming, root, bytes.size);
    return reason ? reason : disk_write_at(&incoming->file, bytes, 0);
}

void incoming_close(struct incoming *incoming, bool was_renamed)
{
    if (!incoming->path.failed && !was_renamed)
        unlink(buffer_string(&incoming->path));
    disk_close(&incoming->file);
    buffer_release(&incoming->path);
}

/* A small trial writes zeros, which never reach the disk if the file is removed at once. Only a
 * large one uses fallocate, since freeing reserved blocks can take a millisecond. */
enum reason incoming_try(const char *root, uint64_t size_bytes)
{
    static uint8_t zeros[64 * 1024];
    struct incoming incoming;
    enum reason reason = create(&incoming, root, size_bytes);
    if (!reason && size_bytes <= sizeof(zeros))
        reason = disk_write_at(&incoming.file, view_of(zeros, size_bytes), 0);
    else if (!reason && fallocate(incoming.file.fd, 0, 0, (off_t)size_bytes) != 0 &&
             disk_write_failure(errno) == REASON_STORE_FULL)
        reason = REASON_STORE_FULL;
    incoming_close(&incoming, false);
    return reason;
}

static uint64_t remove_if_abandoned(const char *path)
{
    struct disk_file file = {.fd = -1};
    bool removed = view_starts_with(view_of_string(basename(path)), view_of_string(PREFIX)) &&
                   !disk_open_locked(&file, path, 0, 0) && unlink(path) == 0;
    disk_close(&file);
    return removed;
}

uint64_t incoming_sweep(const char *root)
{
    return disk_sum_over(root, FOLDER, remove_if_abandoned);
}
