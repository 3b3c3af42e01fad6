#include "common/cache/local/index.h"

#include "common/base/array.h"
#include "common/cache/entry/entry_format.h"
#include "common/cache/local/shard_sizes.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    KIND_OFFSET = 16,
    SMALLEST_INDEX_PAGES = 3,
    MOST_BYTES_PER_RECORD = 180 /* With its share of branch pages, and of a half-filled leaf. */
};

struct store_record index_record(struct digest key, const struct stat *file, const char *kind)
{
    /* Some filesystems count a new file's blocks only when they have written them. */
    struct store_record record = {.key = key,
                                  .size_bytes = (uint64_t)file->st_size,
                                  .disk_bytes = MAX(disk_bytes_of(file), (uint64_t)file->st_size),
                                  .last_use_us = disk_modified_us(file)};
    memcpy(record.kind, kind, strnlen(kind, sizeof(record.kind) - 1));
    return record;
}

static struct store_record decode(struct digest key, struct view value)
{
    struct store_record record = {.key = key,
                                  .size_bytes = view_integer(value, 0, 8),
                                  .last_use_us = view_integer(value, 8, 8)};
    for (size_t i = 0; i + 1 < sizeof(record.kind); i++)
        if (!(record.kind[i] = (char)view_integer(value, KIND_OFFSET + i, 1)))
            break;
    record.disk_bytes = view_integer(value, KIND_OFFSET + strlen(record.kind) + 1, 8);
    if (!record.disk_bytes)
        record.disk_bytes = roundup(record.size_bytes, (uint64_t)getpagesize());
    return record;
}

enum reason index_put(struct lmdb_file *index, const struct store_record *record)
{
    uint8_t value[KIND_OFFSET + STORE_KIND_BYTES + 8];
    size_t kind_end = KIND_OFFSET + strlen(record->kind) + 1;
    memcpy(value, &record->size_bytes, 8);
    memcpy(value + 8, &record->last_use_us, 8);
    memcpy(value + KIND_OFFSET, record->kind, STORE_KIND_BYTES);
    memcpy(value + kind_end, &record->disk_bytes, 8);
    return lmdb_file_put(index, digest_view(&record->key), view_of(value, kind_end + 8));
}

uint64_t index_most_bytes(uint64_t record_count)
{
    return SMALLEST_INDEX_PAGES * (uint64_t)getpagesize() + record_count * MOST_BYTES_PER_RECORD;
}

enum reason index_find(const struct shard *shard, struct digest key, struct store_record *record)
{
    struct lmdb_file index;
    enum reason reason = lmdb_file_read(&index, buffer_string(&shard->index));
    if (reason == REASON_NOT_CACHED) {
        reason = REASON_CORRUPT_INDEX;
    } else if (!reason) {
        struct view value = lmdb_file_get(&index, digest_view(&key));
        *record = decode(key, value);
        reason = value.data ? REASON_NONE : REASON_NOT_CACHED;
    }
    lmdb_file_close(&index);
    return reason;
}

bool index_key_of_name(const char *name, struct digest *key)
{
    return digest_from_text(view_of_string(name), key) &&
           strcmp(name, digest_to_text(*key).text) == 0;
}

static bool is_of_shard(const struct shard *shard, const char *name, struct digest *key)
{
    return index_key_of_name(name, key) && key->bytes[0] == shard->number;
}

static void collect(struct index_records *records, struct store_record record)
{
    struct store_record *slot = ARRAY_PUSH(records->items, records->count);
    if (slot)
        *slot = record;
    else
        records->failed = true;
}

/* A file with a damaged head is listed too, without a kind, so that its space is accounted for. */
static enum reason collect_file(DIR *folder, const char *name, struct digest key,
                                struct index_records *records)
{
    struct stat status;
    if (fstatat(dirfd(folder), name, &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(status.st_mode))
        return REASON_NONE;
    int fd = file_move_above_stdio(openat(dirfd(folder), name, O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (fd < 0 && errno != EACCES)
        return errno == ENOENT ? REASON_NONE : disk_read_failure(errno);
    uint8_t head[ENTRY_HEAD_BYTES];
    ssize_t size = fd < 0 ? 0 : pread(fd, head, sizeof(head), 0);
    file_close(fd);
    const char *kind =
        entry_peek(view_of(head, size > 0 ? (size_t)size : 0), (uint64_t)status.st_size, key).kind;
    collect(records, index_record(key, &status, kind ? kind : ""));
    return records->failed ? REASON_OUT_OF_MEMORY : REASON_NONE;
}

static int compare_keys(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct digest));
}

static void sort_by_key(struct index_records *records)
{
    if (records->items)
        qsort(records->items, records->count, sizeof(*records->items), compare_keys);
}

/* Lists the shard's files. It opens only those that the index `known` lacks, and counts them. */
static enum reason list_folder(const struct shard *shard, const struct lmdb_file *known,
                               struct index_records *records, uint64_t *opened)
{
    DIR *folder = disk_open_folder(buffer_string(&shard->folder));
    if (!folder)
        return errno == ENOENT ? REASON_NONE : REASON_STORE_UNREADABLE;
    enum reason reason = REASON_NONE;
    for (struct dirent *item; !reason && (item = readdir(folder));) {
        struct digest key;
        if (!is_of_shard(shard, item->d_name, &key))
            continue;
        struct view value = known ? lmdb_file_get(known, digest_view(&key)) : (struct view){0};
        size_t before = records->count;
        if (value.data) {
            collect(records, decode(key, value));
        } else {
            reason = collect_file(folder, item->d_name, key, records);
            *opened += records->count - before;
        }
    }
    closedir(folder);
    sort_by_key(records);
    return records->failed ? REASON_OUT_OF_MEMORY : reason;
}

enum reason index_list_files(const struct shard *shard, struct index_records *records)
{
    uint64_t opened = 0;
    return list_folder(shard, NULL, records, &opened);
}

static void collect_value(void *records, struct view key, struct view value)
{
    struct digest digest;
    if (key.size != sizeof(digest.bytes))
        return;
    memcpy(digest.bytes, key.data, key.size);
    collect(records, decode(digest, value));
}

enum reason index_list_open(const struct lmdb_file *index, struct index_records *records)
{
    enum reason reason = lmdb_file_each(index, collect_value, records);
    return records->failed ? REASON_OUT_OF_MEMORY : reason;
}

enum reason index_list(const struct shard *shard, struct index_records *records)
{
    struct lmdb_file index;
    enum reason reason = lmdb_file_read(&index, buffer_string(&shard->index));
    if (!reason)
        reason = index_list_open(&index, records);
    else if (reason == REASON_NOT_CACHED || reason == REASON_CORRUPT_INDEX)
        reason = index_list_files(shard, records);
    lmdb_file_close(&index);
    return reason;
}

/* Replaces all records. Inserting them in the order of their keys packs LMDB's pages full. */
static enum reason start_afresh(struct lmdb_file *index, const struct index_records *records)
{
    lmdb_file_empty(index);
    enum reason reason = lmdb_file_begin(index, records->count + 1);
    for (size_t i = 0; !reason && i < records->count; i++)
        reason = index_put(index, &records->items[i]);
    return reason;
}

enum reason index_begin(const struct shard *shard, struct lmdb_file *index, unsigned wait_ms)
{
    enum reason reason = lmdb_file_lock(index, buffer_string(&shard->index), wait_ms);
    if (reason || !lmdb_file_is_new(index))
        return reason ? reason : lmdb_file_begin(index, 1);
    struct index_records found = {0};
    reason = index_list_files(shard, &found);
    if (!reason)
        reason = start_afresh(index, &found);
    free(found.items);
    return reason;
}

enum reason index_reconcile(const struct shard *shard, struct lmdb_file *index, uint64_t *count)
{
    struct index_records found = {0};
    uint64_t unrecorded = 0;
    enum reason reason = list_folder(shard, index, &found, &unrecorded);
    uint64_t differences = unrecorded + (lmdb_file_count(index) - (found.count - unrecorded));
    if (!reason && differences > 0) {
        *count += differences;
        reason = start_afresh(index, &found);
    }
    free(found.items);
    return reason;
}

static enum reason update_shard_size(const struct shard *shard, const struct index_records *records)
{
    const char *folder = buffer_string(&shard->folder);
    uint64_t disk_bytes = disk_bytes_at(folder, ".") + disk_bytes_at(folder, "index") +
                          disk_bytes_at(folder, "index" DISK_DAMAGED_SUFFIX);
    uint64_t oldest_use_us = UINT64_MAX;
    for (size_t i = 0; i < records->count; i++) {
        disk_bytes += records->items[i].disk_bytes;
        oldest_use_us = MIN(oldest_use_us, records->items[i].last_use_us);
    }
    return shard_sizes_write(shard, records->count ? disk_bytes : 0, oldest_use_us);
}

void index_discard(const struct shard *shard)
{
    disk_remove(buffer_string(&shard->folder), "index" DISK_DAMAGED_SUFFIX);
    unlink(buffer_string(&shard->index));
    rmdir(buffer_string(&shard->folder));
}

/* The index is rewritten from scratch, because LMDB keeps the pages that it replaces. A fresh index
 * takes a third of the space, is quicker to read, and can drop a record on a full disk. */
enum reason index_commit(const struct shard *shard, struct lmdb_file *index)
{
    struct index_records records = {0};
    enum reason reason = index_list_open(index, &records);
    bool is_empty = !reason && records.count == 0;
    if (!reason && !is_empty)
        reason = start_afresh(index, &records);
    if (!reason && !is_empty)
        reason = lmdb_file_commit(index);
    if (!reason)
        reason = update_shard_size(shard, &records);
    if (is_empty) /* Last, since unlinking the index releases the lock. */
        index_discard(shard);
    free(records.items);
    return reason;
}
