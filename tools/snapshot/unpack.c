#include "tools/snapshot/unpack.h"

#include "common/base/file.h"
#include "tools/base/sort.h"
#include "tools/snapshot/paths.h"
#include "tools/snapshot/triton_group.h"
#include "tools/snapshot/workers.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

/* One chunk of one file. */
struct piece {
    const struct snapshot_file *file;
    uint64_t file_offset;
    struct chunk_place place;
};

struct unpacking {
    const struct snapshot *snapshot;
    int folder;
    const char *root_path;
    struct piece *pieces; /* Sorted by pack. */
    size_t piece_count;

    pthread_mutex_t mutex; /* For what follows, for names, and for Triton's groups. */
    size_t next_piece;
    enum tier farthest_tier;
    bool has_failed;
    struct snapshot_result *result;
};

struct path_text {
    char text[PATH_MAX];
};

static struct path_text path_of(const struct snapshot_file *file)
{
    struct path_text path;
    snprintf(path.text, sizeof(path.text), "%s%s%s", file->folder, *file->folder ? "/" : "",
             file->name);
    return path;
}

/* Two savers may have had a file and a folder of one name. The folder is restored. */
static bool note_write(struct unpacking *work, const struct snapshot_file *file, bool is_written)
{
    int error = errno;
    if (is_written || error == EISDIR || error == EEXIST)
        return true;
    pthread_mutex_lock(&work->mutex);
    result_fail_at(work->result, REASON_FOLDER_UNWRITABLE, error, work->root_path,
                   path_of(file).text);
    work->has_failed = true;
    pthread_mutex_unlock(&work->mutex);
    return false;
}

static struct timespec timespec_of(uint64_t time_ns)
{
    return (struct timespec){(time_t)(time_ns / NS_PER_S), (long)(time_ns % NS_PER_S)};
}

/* With `is_last`, it also sets the mode and the times. The time of access is that of the last use,
 * so that a later save sees whether the file was used here. */
static bool write_part(int folder, const struct snapshot_file *file, uint64_t offset,
                       struct view bytes, bool is_last)
{
    const struct timespec times[] = {timespec_of(file->used_ns), timespec_of(file->modified_ns)};
    int fd = openat(folder, path_of(file).text, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    bool ok = fd >= 0 && file_size_allowed(offset + bytes.size) &&
              (!offset || lseek(fd, (off_t)offset, SEEK_SET) >= 0) && file_write(fd, bytes) &&
              (!is_last || (fchmod(fd, file->mode) == 0 && futimens(fd, times) == 0));
    if (ok)
        return close(fd) == 0;
    file_close(fd);
    return false;
}

static bool write_piece(struct unpacking *work, const struct piece *piece, struct view chunks)
{
    const struct snapshot_file *file = piece->file;
    struct view bytes = view_of(chunks.data + piece->place.offset, piece->place.size_bytes);
    bool is_whole = file_chunk_count(file) == 1;
    struct buffer group = {0};
    if (is_whole && triton_group_is_named(file->name)) {
        pthread_mutex_lock(&work->mutex);
        triton_group_move(bytes, paths_join(work->root_path, file->folder), &group);
        pthread_mutex_unlock(&work->mutex);
        bytes = buffer_view(&group);
    }
    bool ok =
        note_write(work, file, write_part(work->folder, file, piece->file_offset, bytes, is_whole));
    buffer_release(&group);
    return ok;
}

static bool fetch_pack(struct unpacking *work, const struct piece *piece, struct buffer *chunks)
{
    const struct pack *pack = piece->place.pack;
    struct entry entry;
    enum tier tier = TIER_LOCAL;
    enum reason reason = tiers_get(work->snapshot->tiers, pack->key, &entry, &tier);
    if (!reason)
        reason = format_decode_pack(&entry, pack, chunks);
    entry_release(&entry);

    pthread_mutex_lock(&work->mutex);
    result_fail_with(work->result,
                     reason == REASON_NOT_CACHED ? REASON_SNAPSHOT_INCOMPLETE : reason, "%s",
                     piece->file->cache);
    work->has_failed |= reason != REASON_NONE;
    work->farthest_tier = MAX(work->farthest_tier, tier);
    work->result->stored_bytes += reason ? 0 : pack->stored_bytes;
    pthread_mutex_unlock(&work->mutex);
    return !reason;
}

/* Takes the pieces of the next pack. False if none is left. */
static bool take_pack(struct unpacking *work, size_t *first, size_t *end)
{
    pthread_mutex_lock(&work->mutex);
    *first = *end = work->has_failed ? work->piece_count : work->next_piece;
    while (*end < work->piece_count &&
           work->pieces[*end].place.pack == work->pieces[*first].place.pack)
        ++*end;
    work->next_piece = *end;
    pthread_mutex_unlock(&work->mutex);
    return *first < *end;
}

static void *unpack_packs(void *context)
{
    struct unpacking *work = context;
    struct buffer chunks = {0};
    for (size_t next, end; take_pack(work, &next, &end);) {
        bool ok = fetch_pack(work, &work->pieces[next], &chunks);
        while (ok && next < end)
            ok = write_piece(work, &work->pieces[next++], buffer_view(&chunks));
    }
    buffer_release(&chunks);
    return NULL;
}

static int compare_pieces(const void *left, const void *right)
{
    const struct piece *a = left;
    const struct piece *b = right;
    return SORT_ORDER({(uintptr_t)a->place.pack, (uintptr_t)b->place.pack},
                      {(uintptr_t)a->file, (uintptr_t)b->file});
}

static void write_content(struct unpacking *work, const struct snapshot_index *index,
                          struct file_list files)
{
    for (const struct snapshot_file *file = files.items; file < files.items + files.count; file++)
        for (size_t number = 0; number < file_chunk_count(file); number++)
            *ARRAY_PUSH(work->pieces, work->piece_count) = (struct piece){
                file, number * CHUNK_BYTES, index_place_of(index, file_chunk(file, number).id)};
    SORT(work->pieces, work->piece_count, compare_pieces);
    workers_run(work->snapshot->tiers, unpack_packs, work);
    free(work->pieces);
}

/* In a group's cache, a folder keeps the set-group-ID bit that it inherits. */
static bool make_folder(int root, const struct snapshot_file *file)
{
    struct stat status;
    int fd = paths_make_folder(root, file->folder);
    bool ok = fd >= 0 && fstat(fd, &status) == 0 &&
              (!*file->folder ||
               fchmod(fd, file->folder_mode | S_IRWXU | (status.st_mode & S_ISGID)) == 0);
    file_close(fd);
    return ok;
}

/* Links come after all folders, so that no path in the staging folder passes through one. */
static bool finish_file(int folder, const struct snapshot_file *file)
{
    if (!*file->target)
        return file_chunk_count(file) == 1 || write_part(folder, file, 0, (struct view){0}, true);
    const struct timespec times[] = {timespec_of(file->used_ns), timespec_of(file->modified_ns)};
    struct path_text path = path_of(file);
    return symlinkat(file->target, folder, path.text) == 0 &&
           utimensat(folder, path.text, times, AT_SYMLINK_NOFOLLOW) == 0;
}

bool unpack_files(const struct snapshot *snapshot, const struct snapshot_index *index,
                  struct file_list files, int folder, const char *root_path,
                  struct snapshot_result *result)
{
    struct unpacking work = {snapshot, folder, root_path, .mutex = PTHREAD_MUTEX_INITIALIZER,
                             .result = result};
    for (struct file_list rest = files, run; !work.has_failed && files_next_folder(&rest, &run);)
        note_write(&work, run.items, make_folder(folder, run.items));
    write_content(&work, index, files);
    for (size_t i = 0; !work.has_failed && i < files.count; i++)
        note_write(&work, &files.items[i], finish_file(folder, &files.items[i]));
    if (!work.has_failed)
        result_reach(result, work.farthest_tier);
    return !work.has_failed;
}
