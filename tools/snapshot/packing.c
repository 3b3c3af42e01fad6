#include "tools/snapshot/packing.h"

#include "common/base/array.h"
#include "common/host/filesystem.h"
#include "tools/cli/terminal.h"
#include "tools/snapshot/content.h"
#include "tools/snapshot/copies.h"

#include <stdlib.h>

enum {
    INDEX_ROOM_BYTES = 512 << 10,
    SMALL_PACK_BYTES = CHUNK_BYTES / 8,
    MAX_SMALL_PACKS = 24 /* Each save adds some, and each costs a restore one request. */
};

struct packing {
    const struct snapshot *snapshot;
    struct snapshot_index *index;
    struct file_list found;
    struct snapshot_result *result;

    struct pack open_pack;
    struct buffer open_content;
    struct intern packed; /* The ids of the chunks in the new packs. */
    struct snapshot_index made;
    bool has_failed;
};

/* A pack without chunks is dropped by the next index_place_chunks. */
static void forget_pack(struct pack *pack)
{
    pack->chunk_count = 0;
}

static void fetch_packs(struct packing *work)
{
    struct snapshot_index *index = work->index;
    for (size_t i = 0; i < index->pack_count; i++) {
        enum reason reason = copies_fetch_pack(work->snapshot->tiers, &index->packs[i]);
        if (reason == REASON_NOT_CACHED)
            forget_pack(&index->packs[i]);
        else
            result_fail(work->result, reason);
    }
    index_place_chunks(index);
}

static bool lacks_content(const struct snapshot_index *index)
{
    for (size_t i = 0; i < index->files.count; i++)
        if (!index_has_content(index, &index->files.items[i]))
            return true;
    return false;
}

static uint64_t missing_bytes_in(const struct snapshot_index *index, const struct pack *pack)
{
    uint64_t size_bytes = 0;
    for (size_t i = 0; i < pack->chunk_count; i++) {
        struct chunk_place place = index_place_of(index, pack->chunks[i].id);
        size_bytes += place.pack ? 0 : place.size_bytes;
    }
    return size_bytes;
}

/* Takes over those packs of another snapshot that are mostly content which this one lacks. */
static bool borrow_packs(void *context, const struct store_record *record)
{
    struct packing *work = context;
    struct store *store = tiers_store(work->snapshot->tiers);
    struct entry entry;
    if (strcmp(record->kind, SNAPSHOT_KIND) != 0 ||
        digest_equal(record->key, work->snapshot->key) || store_peek(store, record->key, &entry))
        return true;
    struct snapshot_index other = {0};
    format_decode_index(&entry, &other);
    entry_release(&entry);
    for (struct pack *pack = other.packs; pack < other.packs + other.pack_count; pack++) {
        pack->needed_bytes = missing_bytes_in(work->index, pack);
        if (!pack_is_well_used(pack) || !store_touch(store, pack->key))
            forget_pack(pack);
    }
    other.files.count = 0;
    index_merge(work->index, &other);
    return lacks_content(work->index);
}

/* The file on disk that has this one's content, as far as stat can tell; or NULL. */
static const struct snapshot_file *source_of(const struct packing *work,
                                             const struct snapshot_file *file)
{
    const struct snapshot_file *found = files_find(work->found, file);
    return found && file_matches(file, found) ? found : NULL;
}

/* Forgets the packs that are wasteful or too many, if their content can be read here again. */
static void dissolve_poor_packs(struct packing *work)
{
    struct snapshot_index *index = work->index;
    bool *must_stay = calloc(index->pack_count + 1, sizeof(*must_stay));
    for (const struct snapshot_file *file = index->files.items;
         file < index->files.items + index->files.count; file++) {
        for (size_t number = 0; number < file_chunk_count(file) && !source_of(work, file);
             number++) {
            const struct pack *pack = index_place_of(index, file_chunk(file, number).id).pack;
            if (pack)
                must_stay[pack - index->packs] = true;
        }
    }
    size_t small_count = 0;
    for (size_t i = 0; i < index->pack_count; i++)
        small_count += !must_stay[i] && index->packs[i].size_bytes < SMALL_PACK_BYTES;
    for (size_t i = 0; i < index->pack_count; i++) {
        struct pack *pack = &index->packs[i];
        bool is_one_of_many = small_count > MAX_SMALL_PACKS && pack->size_bytes < SMALL_PACK_BYTES;
        if (!must_stay[i] && (is_one_of_many || !pack_is_well_used(pack)))
            forget_pack(pack);
    }
    free(must_stay);
    index_place_chunks(index);
}

/* Whether the disk would hold that much if all else in the store were evicted. */
static bool disk_allows(struct store *store, uint64_t size_bytes)
{
    struct filesystem disk = {0};
    struct store_stats stats = {0};
    uint64_t wanted_bytes = size_bytes + INDEX_ROOM_BYTES;
    if (!filesystem_of(store_root(store), &disk) || disk.free_bytes >= wanted_bytes)
        return true;
    store_read_stats(store, &stats);
    free(stats.kinds);
    return disk.free_bytes + stats.disk_bytes >= wanted_bytes;
}

/* A snapshot that is larger than the store or its disk would evict its own first packs. */
static bool check_room(struct packing *work, uint64_t stored_bytes)
{
    const struct config *config = work->snapshot->config;
    if (!store_limit_allows(config, stored_bytes)) {
        result_fail_with(work->result, REASON_SNAPSHOT_TOO_LARGE, "JITLENS_MAX_SIZE is %s",
                         format_size(config->max_size_bytes).text);
        return false;
    }
    bool fits = disk_allows(tiers_store(work->snapshot->tiers), stored_bytes);
    result_fail(work->result, fits ? REASON_NONE : REASON_STORE_FULL);
    return fits;
}

static void close_pack(struct packing *work, const char *cache)
{
    if (!work->open_pack.chunk_count)
        return;
    struct pack *pack = ARRAY_PUSH(work->made.packs, work->made.pack_count);
    struct entry entry;
    *pack = work->open_pack;
    format_encode_pack(pack, buffer_view(&work->open_content), cache, &entry);
    work->has_failed |=
        !check_room(work, index_stored_bytes(work->index) + index_stored_bytes(&work->made));
    if (!work->has_failed) {
        enum reason reason = store_put(tiers_store(work->snapshot->tiers), pack->key, &entry);
        result_fail(work->result, reason);
        work->has_failed = reason != REASON_NONE;
        work->result->stored_bytes += reason ? 0 : pack->stored_bytes;
    }
    entry_release(&entry);
    work->open_pack = (struct pack){0};
    buffer_truncate(&work->open_content, 0);
}

static bool needs_packing(const struct packing *work, struct chunk chunk)
{
    return !index_place_of(work->index, chunk.id).pack &&
           !intern_find(&work->packed, digest_view(&chunk.id));
}

/* An equal time of change means that the digest was taken from this very file. Any other file has
 * to be read. */
static bool has_same_content(const struct packing *work, const struct snapshot_file *file,
                             const struct snapshot_file *found)
{
    struct snapshot_file read;
    return found->changed_ns == file->changed_ns ||
           (content_describe(work->snapshot, found, &read) &&
            digest_equal(read.content, file->content));
}

static void pack_file(struct packing *work, const struct snapshot_file *file, struct buffer *bytes)
{
    const struct snapshot_file *found =
        index_has_content(work->index, file) ? NULL : source_of(work, file);
    if (!found || !has_same_content(work, file, found))
        return;
    for (size_t number = 0; number < file_chunk_count(file) && !work->has_failed; number++) {
        struct chunk chunk = file_chunk(file, number);
        if (!needs_packing(work, chunk))
            continue;
        if (!content_read_chunk(work->snapshot, found, number, bytes) ||
            bytes->size != chunk.size_bytes)
            return;
        if (work->open_content.size + bytes->size > CHUNK_BYTES)
            close_pack(work, file->cache);
        *ARRAY_PUSH(work->open_pack.chunks, work->open_pack.chunk_count) = chunk;
        buffer_add(&work->open_content, buffer_view(bytes));
        intern_add(&work->packed, digest_view(&chunk.id));
    }
}

/* Each cache gets packs of its own, since each is restored on its own. */
static void make_packs(struct packing *work)
{
    struct buffer bytes = {0};
    for (struct file_list rest = work->index->files, files; files_next_cache(&rest, &files);) {
        for (size_t i = 0; i < files.count && !work->has_failed; i++)
            pack_file(work, &files.items[i], &bytes);
        close_pack(work, files.items->cache);
    }
    index_merge(work->index, &work->made);
    buffer_release(&bytes);
    buffer_release(&work->open_content);
    intern_release(&work->packed);
}

bool packing_complete(const struct snapshot *snapshot, struct snapshot_index *index,
                      struct file_list found, struct snapshot_result *result)
{
    struct packing work = {snapshot, index, found, .result = result};
    if (!check_room(&work, index_stored_bytes(index)))
        return false;
    fetch_packs(&work);
    if (!lacks_content(index))
        return true;
    store_for_each(tiers_store(snapshot->tiers), borrow_packs, &work);
    dissolve_poor_packs(&work);
    make_packs(&work);
    return !work.has_failed;
}
