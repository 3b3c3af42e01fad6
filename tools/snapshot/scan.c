#include "tools/snapshot/scan.h"

#include "common/base/array.h"
#include "common/base/file.h"
#include "common/cache/seed/seed_paths.h"
#include "tools/base/names.h"
#include "tools/snapshot/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

struct scan {
    const struct snapshot *snapshot;
    struct snapshot_result *result;
    struct file_list *found;
    uint64_t size_bytes;
    struct stat *foreign; /* jitlens's own files, and the roots of the caches. */
    size_t foreign_count;
    const char **folders; /* Of the current cache, those that are yet to be listed. */
    size_t folder_count;
};

static void add_foreign(struct scan *scan, const char *path)
{
    struct stat status;
    if (path && stat(path, &status) == 0)
        *ARRAY_PUSH(scan->foreign, scan->foreign_count) = status;
}

static void add_own_files(struct scan *scan)
{
    const struct config *config = scan->snapshot->config;
    add_foreign(scan, config->store.folder);
    add_foreign(scan, store_root(tiers_store(scan->snapshot->tiers)));
    add_foreign(scan, config->log_dir);
    add_foreign(scan, config->key_file);
    struct seed_paths seeds = {0};
    if (config->seeds)
        seed_paths_find(&seeds, config->seeds);
    for (size_t i = 0; i < seeds.count; i++)
        add_foreign(scan, seeds.items[i]);
    seed_paths_release(&seeds);
}

static bool is_foreign(const struct scan *scan, const struct stat *status)
{
    for (size_t i = 0; i < scan->foreign_count; i++)
        if (file_is_same(&scan->foreign[i], status))
            return true;
    return false;
}

static bool is_within_limits(const struct scan *scan)
{
    return scan->found->count <= SNAPSHOT_MAX_FILES && scan->size_bytes <= SNAPSHOT_MAX_BYTES;
}

bool scan_describe(int folder, struct snapshot_file *file, struct stat *status)
{
    char target[PATHS_MAX_FOLDER_BYTES + 2] = "";
    if (fstatat(folder, file->name, status, AT_SYMLINK_NOFOLLOW) != 0 ||
        (S_ISLNK(status->st_mode) &&
         readlinkat(folder, file->name, target, sizeof(target) - 1) < 0))
        return false;
    file->target = name_of(target);
    file->mode = status->st_mode & ACCESSPERMS;
    file->size_bytes = S_ISREG(status->st_mode) ? (uint64_t)status->st_size : 0;
    file->modified_ns = status->st_mtim.tv_sec < 0 ? 0 : clock_ns_of(status->st_mtim);
    file->changed_ns = clock_ns_of(status->st_ctim);
    file->used_ns = status->st_atim.tv_sec < 0 || *target ? 0 : clock_ns_of(status->st_atim);
    return true;
}

static void add_entry(struct scan *scan, int folder, struct snapshot_file file)
{
    struct stat status;
    if (!scan_describe(folder, &file, &status) || is_foreign(scan, &status))
        return;
    if (S_ISDIR(status.st_mode)) {
        *ARRAY_PUSH(scan->folders, scan->folder_count) = paths_join(file.folder, file.name);
    } else if (S_ISREG(status.st_mode) || paths_link_stays_inside(file.folder, file.target)) {
        *ARRAY_PUSH(scan->found->items, scan->found->count) = file;
        scan->size_bytes += file.size_bytes;
    }
}

static void list_folder(struct scan *scan, const struct cache_folder *cache, int root,
                        const char *folder)
{
    if (caches_is_remote(paths_join(cache->path, folder), scan->snapshot->config))
        return;
    errno = ENAMETOOLONG;
    DIR *listing =
        paths_is_valid_folder(folder) ? file_list_folder(paths_open_folder(root, folder)) : NULL;
    if (!listing) {
        if (errno != ENOENT)
            result_fail_at(scan->result, REASON_FOLDER_UNREADABLE, errno, cache->path, folder);
        return;
    }
    struct stat status = {0};
    fstat(dirfd(listing), &status);
    struct snapshot_file file = {cache->cache, folder, .folder_mode = status.st_mode & ACCESSPERMS};
    for (const struct dirent *item; is_within_limits(scan) && (item = readdir(listing));) {
        if (paths_is_valid_name(item->d_name) && !caches_leave_out(cache, item->d_name)) {
            file.name = name_of(item->d_name);
            add_entry(scan, dirfd(listing), file);
        }
    }
    closedir(listing);
}

static void list_cache(struct scan *scan, const struct cache_folder *cache)
{
    if (cache->is_too_wide) {
        result_fail_with(scan->result, REASON_FOLDER_TOO_WIDE, "%s: %s", cache->cache, cache->path);
        return;
    }
    int root = file_open(cache->path, O_RDONLY | O_DIRECTORY);
    if (root >= 0)
        *ARRAY_PUSH(scan->folders, scan->folder_count) = name_of("");
    else if (errno == EACCES ? access(cache->path, F_OK) == 0 : errno != ENOENT && errno != ENOTDIR)
        result_fail_at(scan->result, REASON_FOLDER_UNREADABLE, errno, cache->path, "");
    while (scan->folder_count && is_within_limits(scan))
        list_folder(scan, cache, root, scan->folders[--scan->folder_count]);
    file_close(root);
}

bool scan_caches(const struct snapshot *snapshot, struct file_list *found,
                 struct snapshot_result *result)
{
    const struct cache_folders *caches = &snapshot->folders;
    struct scan scan = {snapshot, result, .found = found};
    *found = (struct file_list){0};
    add_own_files(&scan);
    for (size_t i = 0; i < caches->count; i++)
        add_foreign(&scan, caches->items[i].path);

    bool fits = true;
    for (size_t i = 0; fits && i < caches->count; i++) {
        if (snapshot_folder_of(snapshot, caches->items[i].cache) == &caches->items[i])
            list_cache(&scan, &caches->items[i]);
        fits = is_within_limits(&scan);
        if (!fits)
            result_fail_for_size(result, found->count, caches->items[i].path);
    }
    if (!fits)
        found->count = 0;
    files_sort(found);
    free(scan.foreign);
    free(scan.folders);
    return fits;
}
