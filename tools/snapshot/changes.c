#include "tools/snapshot/changes.h"

#include "common/base/array.h"
#include "tools/snapshot/content.h"
#include "tools/snapshot/paths.h"

#include <errno.h>
#include <sys/param.h>

struct update {
    const struct snapshot *snapshot;
    struct snapshot_index *index;
    struct file_list added;
    bool has_later_use;
    uint64_t now_ns;
    struct snapshot_result *result;
};

/* To the day, so that most runs leave the index as it is. */
static void note_use(struct update *update, const struct snapshot_file *found)
{
    struct snapshot_file *saved = files_find(update->index->files, found);
    uint64_t used_ns = MIN(found->used_ns, update->now_ns);
    if (saved && used_ns > saved->used_ns + NS_PER_DAY) {
        saved->used_ns = used_ns;
        update->has_later_use = true;
    }
}

/* Whether the snapshot has a version of one of these files that was written after all of them. A
 * restore or a chown gives an old copy a recent time of change, but keeps its time of writing. */
static bool is_outdated(const struct update *update, struct file_list found)
{
    uint64_t found_ns = 0;
    uint64_t saved_ns = 0;
    for (const struct snapshot_file *file = found.items; file < found.items + found.count; file++) {
        const struct snapshot_file *saved = files_find(update->index->files, file);
        found_ns = MAX(found_ns, file->modified_ns);
        if (saved) /* A time of writing may have been set to the future. */
            saved_ns = MAX(saved_ns, MIN(saved->modified_ns, saved->changed_ns));
    }
    return saved_ns > found_ns;
}

/* A file is not new if it last changed before the snapshot's version of it did. */
static bool is_new(const struct update *update, const struct snapshot_file *found,
                   uint64_t changed_ns)
{
    const struct snapshot_file *saved = files_find(update->index->files, found);
    return !saved || (!file_matches(saved, found) && changed_ns >= saved->changed_ns);
}

static bool add_file(struct update *update, const struct snapshot_file *found, uint64_t changed_ns)
{
    struct snapshot_file file;
    if (!content_describe(update->snapshot, found, &file)) {
        if (errno == EAGAIN)
            update->result->busy_files++;
        else if (errno != ENOENT)
            result_fail_at(update->result, REASON_FOLDER_UNREADABLE, errno,
                           snapshot_folder_of(update->snapshot, found->cache)->path,
                           paths_join(found->folder, found->name));
        return false;
    }
    file.changed_ns = changed_ns;
    file.used_ns = update->now_ns;
    *ARRAY_PUSH(update->added.items, update->added.count) = file;
    return true;
}

/* Such a folder is saved whole or not at all, with one time of change for all its files. */
static void add_bound_folder(struct update *update, struct file_list folder)
{
    uint64_t changed_ns = files_last_change_ns(folder);
    bool has_news = false;
    for (size_t i = 0; i < folder.count; i++)
        has_news |= is_new(update, &folder.items[i], changed_ns);
    size_t count_before = update->added.count;
    for (size_t i = 0; has_news && i < folder.count; i++) {
        if (!add_file(update, &folder.items[i], changed_ns)) {
            update->added.count = count_before;
            return;
        }
    }
}

static void add_folder(struct update *update, struct file_list folder)
{
    for (size_t i = 0; i < folder.count; i++)
        note_use(update, &folder.items[i]);
    if (files_are_bound(folder)) {
        if (!is_outdated(update, folder))
            add_bound_folder(update, folder);
        return;
    }
    for (struct snapshot_file *file = folder.items; file < folder.items + folder.count; file++)
        if (is_new(update, file, file->changed_ns) &&
            !is_outdated(update, (struct file_list){file, 1}))
            add_file(update, file, file->changed_ns);
}

/* Takes off the list of additions those that a later version of their bound folder displaced. */
static void forget_superseded(struct update *update)
{
    size_t count = 0;
    for (size_t i = 0; i < update->added.count; i++) {
        const struct snapshot_file *kept =
            files_find(update->index->files, &update->added.items[i]);
        if (kept && kept->changed_ns == update->added.items[i].changed_ns)
            update->added.items[count++] = update->added.items[i];
    }
    update->added.count = count;
}

static void keep_unit(struct file_list *kept, struct file_list unit)
{
    memmove(kept->items + kept->count, unit.items, unit.count * sizeof(*unit.items));
    kept->count += unit.count;
}

void changes_drop_unused(struct snapshot_index *index, struct file_list found)
{
    uint64_t unused_before_ns = index_unused_before_ns(index);
    struct file_list kept = {index->files.items, 0};
    for (struct file_list rest = index->files, unit; files_next_unit(&rest, &unit);)
        if (files_last_use_ns(unit) >= unused_before_ns || files_find(found, unit.items))
            keep_unit(&kept, unit);
    index->files = kept;
    index_place_chunks(index);
}

struct changes changes_apply(const struct snapshot *snapshot, struct snapshot_index *index,
                             struct file_list found, struct snapshot_result *result)
{
    struct update update = {snapshot, index, .now_ns = clock_read_ns(CLOCK_REALTIME), result};
    result->busy_files = 0; /* An earlier attempt met the same files. */
    for (struct file_list rest = found, folder; files_next_folder(&rest, &folder);)
        add_folder(&update, folder);
    for (size_t i = 0; i < update.added.count; i++)
        *ARRAY_PUSH(index->files.items, index->files.count) = update.added.items[i];
    index_settle_files(index);
    forget_superseded(&update);
    changes_drop_unused(index, found);
    return (struct changes){update.added, update.has_later_use};
}

void changes_drop_incomplete(struct snapshot_index *index)
{
    struct file_list kept = {index->files.items, 0};
    for (struct file_list rest = index->files, unit; files_next_unit(&rest, &unit);) {
        bool is_complete = true;
        for (size_t i = 0; i < unit.count; i++)
            is_complete &= index_has_content(index, &unit.items[i]);
        if (is_complete)
            keep_unit(&kept, unit);
    }
    index->files = kept;
    index_place_chunks(index);
}
