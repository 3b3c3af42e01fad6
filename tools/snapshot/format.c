#include "tools/snapshot/format.h"

#include "common/base/array.h"
#include "common/cache/entry/key.h"
#include "tools/base/memory.h"
#include "tools/base/names.h"
#include "tools/snapshot/paths.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <zstd.h>

enum {
    COMPRESSION_LEVEL = 3,
    MAX_INDEX_BYTES = 512 << 20
};

static const char PART[] = "zstd";

static void make_entry(struct entry head, struct view content, struct entry *entry)
{
    size_t capacity = ZSTD_compressBound(content.size);
    void *compressed = malloc(capacity);
    size_t size =
        ZSTD_compress(compressed, capacity, content.data, content.size, COMPRESSION_LEVEL);
    entry_add_part(&head, PART, view_of(compressed, size));
    if (ZSTD_isError(size) || !entry_copy(entry, &head))
        memory_ran_out();
    free(compressed);
}

static bool read_entry(const struct entry *entry, size_t limit_bytes, struct buffer *content)
{
    struct view part = entry_part(entry, PART);
    unsigned long long size = ZSTD_getFrameContentSize(part.data, part.size);
    buffer_truncate(content, 0);
    return size <= limit_bytes &&
           ZSTD_decompress(buffer_extend(content, size), size, part.data, part.size) == size;
}

struct digest format_index_key(struct snapshot_id id)
{
    struct utsname system;
    struct key key;
    struct digest digest;
    uname(&system);
    key_init(&key, "snapshot 1");
    key_add_string(&key, "name", id.name);
    key_add_string(&key, "gpu", id.arch);
    key_add_string(&key, "cpu", system.machine);
    key_finish(&key, &digest);
    return digest;
}

static struct view chunk_list(const struct pack *pack)
{
    _Static_assert(sizeof(struct chunk) == sizeof(struct digest) + sizeof(uint32_t), "no padding");
    return view_of(pack->chunks, pack->chunk_count * sizeof(*pack->chunks));
}

static void derive_key_and_size(struct pack *pack)
{
    struct key key;
    key_init(&key, "snapshot pack 1");
    key_add(&key, "chunks", chunk_list(pack));
    key_finish(&key, &pack->key);
    pack->size_bytes = 0;
    for (size_t i = 0; i < pack->chunk_count; i++)
        pack->size_bytes += pack->chunks[i].size_bytes;
}

void format_encode_pack(struct pack *pack, struct view chunks, const char *label,
                        struct entry *entry)
{
    make_entry((struct entry){.kind = SNAPSHOT_PACK_KIND, .compiler = "", .label = label}, chunks,
               entry);
    derive_key_and_size(pack);
    pack->stored_bytes = entry_part(entry, PART).size;
}

enum reason format_decode_pack(const struct entry *entry, const struct pack *pack,
                               struct buffer *chunks)
{
    bool is_whole = read_entry(entry, pack->size_bytes, chunks) && chunks->size == pack->size_bytes;
    return is_whole ? REASON_NONE : REASON_CORRUPT_SNAPSHOT;
}

static void put_file(struct buffer *out, const struct snapshot_file *file)
{
    const char *texts[] = {file->cache, file->folder, file->name, file->target};
    for (size_t i = 0; i < ARRAY_COUNT(texts); i++)
        buffer_add(out, view_of(texts[i], strlen(texts[i]) + 1));
    buffer_add_u32(out, file->mode);
    buffer_add_u32(out, file->folder_mode);
    buffer_add_u64(out, file->size_bytes);
    buffer_add_u64(out, file->modified_ns);
    buffer_add_u64(out, file->changed_ns);
    buffer_add_u64(out, file->used_ns);
    buffer_add(out, digest_view(&file->content));
}

void format_encode_index(const struct snapshot_index *index, struct snapshot_id id,
                         struct entry *entry)
{
    struct buffer out = {0};
    buffer_add_u32(&out, (uint32_t)index->pack_count);
    for (size_t i = 0; i < index->pack_count; i++) {
        buffer_add_u32(&out, (uint32_t)index->packs[i].stored_bytes);
        buffer_add_u32(&out, (uint32_t)index->packs[i].chunk_count);
        buffer_add(&out, chunk_list(&index->packs[i]));
    }
    buffer_add_u32(&out, (uint32_t)index->files.count);
    for (size_t i = 0; i < index->files.count; i++)
        put_file(&out, &index->files.items[i]);
    make_entry((struct entry){.kind = SNAPSHOT_KIND, .compiler = id.arch, .label = id.name},
               buffer_view(&out), entry);
    buffer_release(&out);
}

static void take_pack(struct cursor *in, struct pack *pack)
{
    pack->stored_bytes = cursor_u32(in);
    for (uint32_t left = cursor_u32(in); left && !in->failed; left--) {
        struct chunk *chunk = ARRAY_PUSH(pack->chunks, pack->chunk_count);
        chunk->id = cursor_digest(in);
        chunk->size_bytes = cursor_u32(in);
    }
    derive_key_and_size(pack);
    in->failed |= pack->size_bytes > CHUNK_BYTES;
}

static const char *take_name(struct cursor *in)
{
    struct view text = cursor_take(in, strnlen((const char *)in->rest.data, in->rest.size) + 1);
    return name_of(in->failed ? "" : (const char *)text.data);
}

static bool is_valid(const struct snapshot_file *file)
{
    return paths_is_valid_folder(file->folder) && paths_is_valid_name(file->name) &&
           (file->mode | file->folder_mode) <= ACCESSPERMS &&
           file->size_bytes <= SNAPSHOT_MAX_BYTES &&
           (!*file->target ||
            (!file->size_bytes && paths_link_stays_inside(file->folder, file->target)));
}

static void take_file(struct cursor *in, struct snapshot_file *file)
{
    file->cache = take_name(in);
    file->folder = take_name(in);
    file->name = take_name(in);
    file->target = take_name(in);
    file->mode = cursor_u32(in);
    file->folder_mode = cursor_u32(in);
    file->size_bytes = cursor_u64(in);
    file->modified_ns = cursor_u64(in);
    file->changed_ns = cursor_u64(in);
    file->used_ns = cursor_u64(in);
    file->content = cursor_digest(in);
    in->failed |= !is_valid(file);
}

static bool take_index(struct cursor *in, struct snapshot_index *index)
{
    uint32_t left = cursor_u32(in);
    for (in->failed |= left > 2 * SNAPSHOT_MAX_FILES; left && !in->failed; left--)
        take_pack(in, ARRAY_PUSH(index->packs, index->pack_count));
    left = cursor_u32(in);
    for (in->failed |= left > SNAPSHOT_MAX_FILES; left && !in->failed; left--)
        take_file(in, ARRAY_PUSH(index->files.items, index->files.count));
    return !in->failed && in->rest.size == 0 &&
           files_size_bytes(index->files) <= SNAPSHOT_MAX_BYTES;
}

enum reason format_decode_index(const struct entry *entry, struct snapshot_index *index)
{
    struct buffer content = {0};
    bool is_whole = read_entry(entry, MAX_INDEX_BYTES, &content) &&
                    take_index(&(struct cursor){.rest = buffer_view(&content)}, index);
    buffer_release(&content);
    if (!is_whole)
        index_release(index);
    return is_whole ? REASON_NONE : REASON_CORRUPT_SNAPSHOT;
}
