#include "tools/snapshot/index.h"

#include "tools/base/sort.h"
#include "tools/snapshot/caches.h"
#include "tools/snapshot/triton_group.h"

#include <sys/param.h>

static int compare_names(const char *a, const char *b)
{
    return a == b ? 0 : strcmp(a, b);
}

static int compare_paths(const void *left, const void *right)
{
    const struct snapshot_file *a = left;
    const struct snapshot_file *b = right;
    int order = compare_names(a->cache, b->cache);
    if (!order)
        order = compare_names(a->folder, b->folder);
    return order ? order : compare_names(a->name, b->name);
}

/* Puts the latest version of a path first. */
static int compare_versions(const void *left, const void *right)
{
    const struct snapshot_file *a = left;
    const struct snapshot_file *b = right;
    int order = compare_paths(a, b);
    if (!order)
        order = SORT_ORDER({b->changed_ns, a->changed_ns}, {b->modified_ns, a->modified_ns},
                           {b->mode, a->mode});
    return order ? order : memcmp(&a->content, &b->content, sizeof(a->content));
}

void files_sort(struct file_list *files)
{
    SORT(files->items, files->count, compare_versions);
}

struct snapshot_file *files_find(struct file_list files, const struct snapshot_file *like)
{
    return files.count ? bsearch(like, files.items, files.count, sizeof(*like), compare_paths)
                       : NULL;
}

static bool take(struct file_list *rest, size_t count, struct file_list *taken)
{
    if (!count)
        return false;
    *taken = (struct file_list){rest->items, count};
    *rest = (struct file_list){rest->items + count, rest->count - count};
    return true;
}

bool files_next_cache(struct file_list *rest, struct file_list *cache)
{
    size_t count = 0;
    while (count < rest->count && rest->items[count].cache == rest->items->cache)
        count++;
    return take(rest, count, cache);
}

bool files_next_folder(struct file_list *rest, struct file_list *folder)
{
    size_t count = 0;
    while (count < rest->count && rest->items[count].cache == rest->items->cache &&
           rest->items[count].folder == rest->items->folder)
        count++;
    return take(rest, count, folder);
}

bool files_next_unit(struct file_list *rest, struct file_list *unit)
{
    return rest->count && !*rest->items->folder ? take(rest, 1, unit)
                                                : files_next_folder(rest, unit);
}

/* When the latest listing that binds the folder changed; 0 if there is none. */
static uint64_t bound_at_ns(struct file_list folder)
{
    uint64_t bound_ns = 0;
    for (size_t i = 0; i < folder.count; i++)
        if (caches_binds_folder(folder.items[i].name))
            bound_ns = MAX(bound_ns, folder.items[i].changed_ns);
    return bound_ns;
}

bool files_are_bound(struct file_list folder)
{
    return bound_at_ns(folder) != 0;
}

uint64_t files_last_use_ns(struct file_list files)
{
    uint64_t last_ns = 0;
    for (size_t i = 0; i < files.count; i++)
        last_ns = MAX(last_ns, files.items[i].used_ns);
    return last_ns;
}

uint64_t files_last_change_ns(struct file_list files)
{
    uint64_t last_ns = 0;
    for (size_t i = 0; i < files.count; i++)
        last_ns = MAX(last_ns, files.items[i].changed_ns);
    return last_ns;
}

uint64_t files_size_bytes(struct file_list files)
{
    uint64_t size_bytes = 0;
    for (size_t i = 0; i < files.count; i++)
        size_bytes += files.items[i].size_bytes;
    return size_bytes;
}

bool file_matches(const struct snapshot_file *saved, const struct snapshot_file *found)
{
    return saved->modified_ns == found->modified_ns && saved->mode == found->mode &&
           saved->target == found->target &&
           (saved->size_bytes == found->size_bytes || triton_group_is_named(saved->name));
}

size_t file_chunk_count(const struct snapshot_file *file)
{
    return howmany(file->size_bytes, CHUNK_BYTES);
}

struct chunk file_chunk(const struct snapshot_file *file, size_t number)
{
    const struct {
        struct digest content;
        uint64_t number;
    } id = {file->content, number};
    return (struct chunk){digest_of(view_of(&id, sizeof(id))),
                          (uint32_t)MIN(file->size_bytes - number * CHUNK_BYTES, CHUNK_BYTES)};
}

void index_release(struct snapshot_index *index)
{
    for (size_t i = 0; i < index->pack_count; i++)
        free(index->packs[i].chunks);
    free(index->packs);
    free(index->files.items);
    keyed_rows_release(&index->places);
    *index = (struct snapshot_index){0};
}

/* A save gives all files of a bound folder one time of change. Files with another time are of
 * another build, which is older, or which never got as far as its listing. */
void index_settle_files(struct snapshot_index *index)
{
    struct snapshot_file *files = index->files.items;
    size_t kept = 0;
    files_sort(&index->files);
    for (struct file_list rest = index->files, folder; files_next_folder(&rest, &folder);) {
        uint64_t bound_ns = bound_at_ns(folder);
        for (const struct snapshot_file *file = folder.items; file < folder.items + folder.count;
             file++) {
            if (kept && compare_paths(&files[kept - 1], file) == 0)
                files[kept - 1].used_ns = MAX(files[kept - 1].used_ns, file->used_ns);
            else if (!bound_ns || file->changed_ns == bound_ns)
                files[kept++] = *file;
        }
    }
    index->files.count = kept;
}

static int compare_pack_keys(const void *a, const void *b)
{
    return memcmp(&((const struct pack *)a)->key, &((const struct pack *)b)->key,
                  sizeof(struct digest));
}

static void drop_repeated_packs(struct snapshot_index *index)
{
    size_t kept = 0;
    SORT(index->packs, index->pack_count, compare_pack_keys);
    for (size_t i = 0; i < index->pack_count; i++) {
        if (kept && digest_equal(index->packs[kept - 1].key, index->packs[i].key)) {
            index->packs[kept - 1].tiers |= index->packs[i].tiers;
            free(index->packs[i].chunks);
        } else {
            index->packs[kept++] = index->packs[i];
        }
    }
    index->pack_count = kept;
}

void index_merge(struct snapshot_index *index, struct snapshot_index *other)
{
    for (size_t i = 0; i < other->files.count; i++)
        *ARRAY_PUSH(index->files.items, index->files.count) = other->files.items[i];
    for (size_t i = 0; i < other->pack_count; i++)
        *ARRAY_PUSH(index->packs, index->pack_count) = other->packs[i];
    other->pack_count = 0;
    index_release(other);
    index_settle_files(index);
    index_place_chunks(index);
}

/* NULL for a chunk that no file has. */
static struct chunk_place *find_place(const struct snapshot_index *index, struct digest id)
{
    uint32_t number = intern_find(&index->places.keys, digest_view(&id));
    return number ? (struct chunk_place *)index->places.rows + number - 1 : NULL;
}

static void list_needed_chunks(struct snapshot_index *index)
{
    keyed_rows_release(&index->places);
    index->places = (struct keyed_rows){0};
    for (size_t i = 0; i < index->files.count; i++) {
        for (size_t number = 0; number < file_chunk_count(&index->files.items[i]); number++) {
            struct chunk chunk = file_chunk(&index->files.items[i], number);
            KEYED_ROW(&index->places, chunk.id, struct chunk_place)->size_bytes = chunk.size_bytes;
        }
    }
}

/* Counts the needed chunks of the pack that have no place yet. With `takes`, it places them. */
static void offer_chunks(struct snapshot_index *index, struct pack *pack, bool takes)
{
    uint32_t offset = 0;
    pack->needed_bytes = 0;
    for (size_t i = 0; i < pack->chunk_count; offset += pack->chunks[i++].size_bytes) {
        struct chunk_place *place = find_place(index, pack->chunks[i].id);
        if (!place || place->pack || place->size_bytes != pack->chunks[i].size_bytes)
            continue;
        pack->needed_bytes += place->size_bytes;
        if (takes)
            *place = (struct chunk_place){pack, offset, place->size_bytes};
    }
}

/* So that a pack that replaced several small or wasteful ones wins over them on every machine. */
static int compare_pack_worth(const void *left, const void *right)
{
    const struct pack *a = left;
    const struct pack *b = right;
    int order = SORT_ORDER({pack_is_well_used(b), pack_is_well_used(a)},
                           {b->needed_bytes, a->needed_bytes});
    return order ? order : compare_pack_keys(a, b);
}

void index_place_chunks(struct snapshot_index *index)
{
    drop_repeated_packs(index);
    list_needed_chunks(index);
    for (size_t i = 0; i < index->pack_count; i++)
        offer_chunks(index, &index->packs[i], false);
    SORT(index->packs, index->pack_count, compare_pack_worth);

    size_t kept = 0;
    for (size_t i = 0; i < index->pack_count; i++) {
        struct pack *pack = &index->packs[kept];
        *pack = index->packs[i];
        offer_chunks(index, pack, true);
        if (pack->needed_bytes)
            kept++;
        else
            free(pack->chunks);
    }
    index->pack_count = kept;
}

struct chunk_place index_place_of(const struct snapshot_index *index, struct digest chunk_id)
{
    const struct chunk_place *place = find_place(index, chunk_id);
    return place ? *place : (struct chunk_place){0};
}

bool index_has_content(const struct snapshot_index *index, const struct snapshot_file *file)
{
    for (size_t number = 0; number < file_chunk_count(file); number++) {
        struct chunk chunk = file_chunk(file, number);
        struct chunk_place place = index_place_of(index, chunk.id);
        if (!place.pack || place.size_bytes != chunk.size_bytes)
            return false;
    }
    return true;
}

uint64_t index_stored_bytes(const struct snapshot_index *index)
{
    uint64_t stored_bytes = 0;
    for (size_t i = 0; i < index->pack_count; i++)
        stored_bytes += index->packs[i].stored_bytes;
    return stored_bytes;
}

uint64_t index_unused_before_ns(const struct snapshot_index *index)
{
    uint64_t last_ns = MIN(files_last_use_ns(index->files), clock_read_ns(CLOCK_REALTIME));
    return last_ns - MIN(last_ns, SNAPSHOT_UNUSED_DAYS * NS_PER_DAY);
}
