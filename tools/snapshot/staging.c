#include "tools/snapshot/staging.h"

#include "common/base/array.h"
#include "common/base/file.h"
#include "common/host/filesystem.h"
#include "tools/base/names.h"
#include "tools/files/temp_folder.h"
#include "tools/snapshot/caches.h"
#include "tools/snapshot/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

enum {
    ABANDONED_AFTER_S = 24 * 3600
};

/* On a network filesystem, a lock on a folder does not reach other machines. */
static bool is_abandoned(int fd, const char *path)
{
    struct filesystem filesystem;
    struct stat status;
    if (filesystem_of(path, &filesystem) && !filesystem.is_network)
        return flock(fd, LOCK_EX | LOCK_NB) == 0;
    return fstat(fd, &status) == 0 && time(NULL) - status.st_mtime > ABANDONED_AFTER_S;
}

void staging_sweep(const char *root_path)
{
    DIR *listing = opendir(root_path);
    if (!listing)
        return;
    for (const struct dirent *item; (item = readdir(listing));) {
        if (!view_starts_with(view_of_string(item->d_name), view_of_string(PATHS_STAGING_PREFIX)))
            continue;
        const char *path = paths_join(root_path, item->d_name);
        int fd = file_open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
        if (fd >= 0 && is_abandoned(fd, path))
            temp_folder_remove(strdup(path));
        file_close(fd);
    }
    closedir(listing);
}

bool staging_open(struct staging *staging, const char *root_path)
{
    *staging = (struct staging){strdup(paths_join(root_path, PATHS_STAGING_PREFIX "XXXXXX")), -1};
    if (mkdtemp(staging->path))
        staging->fd = file_open(staging->path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    return staging->fd >= 0 && (flock(staging->fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK);
}

void staging_close(struct staging *staging)
{
    temp_folder_remove(staging->path);
    file_close(staging->fd);
}

/* Gives EEXIST if the name is taken. */
static bool move_if_free(int from, int to, const char *name, bool is_folder)
{
    if (renameat2(from, name, to, name, RENAME_NOREPLACE) == 0)
        return true;
    if (errno != EINVAL && errno != ENOSYS)
        return false;
    /* NFS lacks that flag. A link replaces nothing, and a folder replaces only an empty one. */
    if ((is_folder ? renameat(from, name, to, name) : linkat(from, name, to, name, 0)) == 0)
        return true;
    if (errno == ENOTEMPTY || errno == ENOTDIR)
        errno = EEXIST;
    return false;
}

struct folder_queue {
    const char **items;
    size_t count;
};

static int listings_last(const struct dirent **a, const struct dirent **b)
{
    return caches_is_listing((*a)->d_name) - caches_is_listing((*b)->d_name);
}

/* A folder that exists on both sides is added to *queue. */
static bool move_entries(int from, int to, const char *folder, struct folder_queue *queue)
{
    struct dirent **items = NULL;
    int count = scandirat(from, ".", &items, NULL, listings_last);
    bool ok = count >= 0;
    for (int i = 0; i < count; i++) {
        const char *name = items[i]->d_name;
        struct stat status;
        if (ok && paths_is_valid_name(name)) {
            bool is_folder =
                fstatat(from, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(status.st_mode);
            bool is_moved = move_if_free(from, to, name, is_folder);
            ok = is_moved || errno == EEXIST;
            if (!is_moved && ok && is_folder)
                *ARRAY_PUSH(queue->items, queue->count) = paths_join(folder, name);
        }
        free(items[i]);
    }
    free(items);
    return ok;
}

bool staging_publish(const struct staging *staging, int root)
{
    struct folder_queue queue = {0};
    bool ok = move_entries(staging->fd, root, "", &queue);
    while (ok && queue.count) {
        const char *folder = queue.items[--queue.count];
        int from = paths_open_folder(staging->fd, folder);
        int to = from < 0 ? -1 : paths_open_folder(root, folder);
        ok = to >= 0 ? move_entries(from, to, folder, &queue) : errno == ENOTDIR || errno == ELOOP;
        file_close(to);
        file_close(from);
    }
    free(queue.items);
    return ok;
}
