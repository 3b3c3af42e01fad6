/* Decides which files of a snapshot the caches lack, and puts those in place. */
#include "common/base/array.h"
#include "common/base/file.h"
#include "common/cache/claim.h"
#include "tools/snapshot/copies.h"
#include "tools/snapshot/paths.h"
#include "tools/snapshot/scan.h"
#include "tools/snapshot/staging.h"
#include "tools/snapshot/unpack.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

struct restore {
    const struct snapshot *snapshot;
    struct snapshot_index index;
    uint64_t unused_before_ns;
    struct snapshot_result *result;
};

/* Adds those of one folder's files that it lacks. `fd` is that folder, or -1 if it is missing. */
static void plan_folder(struct restore *restore, struct file_list folder, int fd,
                        struct file_list *wanted)
{
    size_t count_before = wanted->count;
    bool is_other_version = false;
    for (struct file_list rest = folder, unit; files_next_unit(&rest, &unit);) {
        if (files_last_use_ns(unit) < restore->unused_before_ns)
            continue;
        for (const struct snapshot_file *file = unit.items; file < unit.items + unit.count;
             file++) {
            struct snapshot_file found = *file;
            struct stat status;
            if (fd >= 0 && scan_describe(fd, &found, &status)) {
                restore->result->present_files++;
                is_other_version |= !file_matches(file, &found);
            } else {
                *ARRAY_PUSH(wanted->items, wanted->count) = *file;
            }
        }
    }
    if (is_other_version && files_are_bound(folder))
        wanted->count = count_before;
}

/* Nothing is restored where a link or a file has a folder's place. */
static struct file_list plan_cache(struct restore *restore, struct file_list files,
                                   const char *root_path)
{
    struct file_list wanted = {0};
    int root = file_open(root_path, O_RDONLY | O_DIRECTORY);
    for (struct file_list folder; files_next_folder(&files, &folder);) {
        int fd = root < 0 ? -1 : paths_open_folder(root, folder.items->folder);
        if (root < 0 || fd >= 0 || errno == ENOENT)
            plan_folder(restore, folder, fd, &wanted);
        else if (errno != ENOTDIR && errno != ELOOP)
            result_fail_at(restore->result, REASON_FOLDER_UNREADABLE, errno, root_path,
                           folder.items->folder);
        file_close(fd);
    }
    file_close(root);
    return wanted;
}

static bool has_all_content(struct restore *restore, struct file_list files)
{
    for (size_t i = 0; i < files.count; i++) {
        if (!index_has_content(&restore->index, &files.items[i])) {
            result_fail_with(restore->result, REASON_CORRUPT_SNAPSHOT, "%s", files.items[i].cache);
            return false;
        }
    }
    return true;
}

static void put_in_place(struct restore *restore, struct file_list files, const char *root_path)
{
    struct staging staging = {.fd = -1};
    int root = paths_make_root(root_path);
    bool is_writable = root >= 0 && staging_open(&staging, root_path);
    if (is_writable && unpack_files(restore->snapshot, &restore->index, files, staging.fd,
                                    root_path, restore->result)) {
        is_writable = staging_publish(&staging, root);
        for (size_t i = 0; is_writable && i < files.count; i++)
            result_count(restore->result, &files.items[i]);
    }
    if (!is_writable)
        result_fail_at(restore->result, REASON_FOLDER_UNWRITABLE, errno, root_path, "");
    staging_close(&staging);
    file_close(root);
}

static void restore_cache(struct restore *restore, struct file_list files)
{
    const struct cache_folder *cache = snapshot_folder_of(restore->snapshot, files.items->cache);
    if (!cache)
        return;
    if (cache->is_too_wide) {
        result_fail_with(restore->result, REASON_FOLDER_TOO_WIDE, "%s: %s", cache->cache,
                         cache->path);
        return;
    }
    staging_sweep(cache->path);
    struct file_list wanted = plan_cache(restore, files, cache->path);
    if (wanted.count && has_all_content(restore, wanted))
        put_in_place(restore, wanted, cache->path);
    free(wanted.items);
}

/* The ranks of one machine take turns, so all but the first find the files in place. */
static void restore_caches(struct restore *restore)
{
    const struct snapshot *snapshot = restore->snapshot;
    struct claim claim = {.tiers = snapshot->tiers, .key = digest_of(digest_view(&snapshot->key))};
    if (!store_check_writable(tiers_store(snapshot->tiers)))
        claim_take_turn(&claim);
    restore->result->waited_ns = claim.waited_ns;
    restore->unused_before_ns = index_unused_before_ns(&restore->index);
    for (struct file_list rest = restore->index.files, files; files_next_cache(&rest, &files);)
        restore_cache(restore, files);
    claim_release(&claim);
}

/* The store keeps the packs that came from the remote, and they are of no use without the index.
 * An index that lists a seed's packs is not kept, since that seed may be replaced. */
static void keep_index(const struct restore *restore)
{
    const struct snapshot *snapshot = restore->snapshot;
    struct entry entry;
    format_encode_index(&restore->index, snapshot->id, &entry);
    copies_import(snapshot->tiers, snapshot->key, &entry);
    entry_release(&entry);
}

struct snapshot_result snapshot_restore(struct snapshot *snapshot)
{
    struct snapshot_result result = result_begin(snapshot->id, false);
    struct restore restore = {snapshot, .result = &result};
    struct index_copies copies = copies_load(snapshot->tiers, snapshot->key, &restore.index);
    result.exists = copies.tiers != 0;
    if (result.exists)
        restore_caches(&restore);
    snapshot->came_from_remote = copies.tiers == tier_bit(TIER_REMOTE) && !result.reason;
    if (result.has_tier && result.tier == TIER_REMOTE && !(copies.tiers & tier_bit(TIER_SEED)))
        keep_index(&restore);
    result_fail(&result, copies.failure);
    if (!result.exists)
        result_fail(&result, REASON_NO_SNAPSHOT);
    index_release(&restore.index);
    result_end(&result);
    return result;
}
