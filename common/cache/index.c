#include "common/cache/index.h"

#include "common/base/array.h"
#include "common/cache/entry_format.h"
#include "common/cache/ledger.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    KIND_OFFSET = 16,
    /* Every look-up reads a whole index, so one that outgrows these is written afresh. */
    ALLOWED_BYTES = 40 * 1024,
    ALLOWED_BYTES_PER_RECORD = 80
};

struct store_record index_record(struct digest key, const struct stat *file, const char *kind)
{
    struct store_record record = {key, (uint64_t)file->st_size, disk_modified_us(file), {0}};
    memcpy(record.kind, kind, strnlen(kind, sizeof(record.kind) - 1));
    return record;
}

static struct store_record decode(struct digest key, struct view value)
{
    struct store_record record = {key, view_integer(value, 0, 8), view_integer(value, 8, 8), {0}};
    for (size_t i = 0; i + 1 < sizeof(record.kind); i++)
        if (!(record.kind[i] = (char)view_integer(value, KIND_OFFSET + i, 1)))
            break;
    return record;
}

enum reason index_put(struct table *table, const struct store_record *record)
{
    uint8_t value[KIND_OFFSET + STORE_KIND_BYTES];
    memcpy(value, &record->size_bytes, 8);
    memcpy(value + 8, &record->last_use_us, 8);
    memcpy(value + KIND_OFFSET, record->kind, STORE_KIND_BYTES);
    return table_put(table, digest_view(&record->key),
                     view_of(value, KIND_OFFSET + strlen(record->kind) + 1));
}

enum reason index_find(const struct shard *shard, struct digest key, struct store_record *record)
{
    struct table table;
    enum reason reason = table_read(&table, buffer_string(&shard->index));
    if (reason == REASON_NOT_CACHED) {
        reason = REASON_CORRUPT_INDEX;
    } else if (!reason) {
        struct view value = table_get(&table, digest_view(&key));
        *record = decode(key, value);
        reason = value.data ? REASON_NONE : REASON_NOT_CACHED;
    }
    table_close(&table);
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
        entry_peek_kind(view_of(head, size > 0 ? (size_t)size : 0), (uint64_t)status.st_size, key);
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

/* Opens only the files that `known` lacks, and counts them. */
static enum reason list_folder(const struct shard *shard, const struct table *known,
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
        struct view value = known ? table_get(known, digest_view(&key)) : (struct view){0};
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

enum reason index_list_table(const struct table *table, struct index_records *records)
{
    enum reason reason = table_each(table, collect_value, records);
    return records->failed ? REASON_OUT_OF_MEMORY : reason;
}

enum reason index_list(const struct shard *shard, struct index_records *records)
{
    struct table table;
    enum reason reason = table_read(&table, buffer_string(&shard->index));
    if (!reason)
        reason = index_list_table(&table, records);
    else if (reason == REASON_NOT_CACHED || reason == REASON_CORRUPT_INDEX)
        reason = index_list_files(shard, records);
    table_close(&table);
    return reason;
}

/* Records that come in the order of their keys fill LMDB's pages. */
static enum reason start_afresh(struct table *table, const struct index_records *records)
{
    table_empty(table);
    enum reason reason = table_begin(table, records->count + 1);
    for (size_t i = 0; !reason && i < records->count; i++)
        reason = index_put(table, &records->items[i]);
    return reason;
}

enum reason index_begin(const struct shard *shard, struct table *table, unsigned wait_ms)
{
    enum reason reason = table_lock(table, buffer_string(&shard->index), wait_ms);
    if (reason || !table_is_new(table))
        return reason ? reason : table_begin(table, 1);
    struct index_records found = {0};
    reason = index_list_files(shard, &found);
    if (!reason)
        reason = start_afresh(table, &found);
    free(found.items);
    return reason;
}

enum reason index_reconcile(const struct shard *shard, struct table *table, uint64_t *count)
{
    struct index_records found = {0};
    uint64_t unrecorded = 0;
    enum reason reason = list_folder(shard, table, &found, &unrecorded);
    uint64_t differences = unrecorded + (table_count(table) - (found.count - unrecorded));
    if (!reason && differences > 0) {
        *count += differences;
        reason = start_afresh(table, &found);
    }
    free(found.items);
    return reason;
}

static enum reason note_in_ledger(const struct shard *shard, const struct index_records *records)
{
    uint64_t size_bytes = 0;
    uint64_t oldest_use_us = UINT64_MAX;
    for (size_t i = 0; i < records->count; i++) {
        size_bytes += records->items[i].size_bytes;
        if (records->items[i].last_use_us < oldest_use_us)
            oldest_use_us = records->items[i].last_use_us;
    }
    return ledger_write(shard, size_bytes, oldest_use_us);
}

enum reason index_commit(const struct shard *shard, struct table *table)
{
    struct index_records records = {0};
    enum reason reason = index_list_table(table, &records);
    if (!reason && table->content.size > ALLOWED_BYTES + records.count * ALLOWED_BYTES_PER_RECORD)
        reason = start_afresh(table, &records);
    if (!reason && records.count > 0)
        reason = table_commit(table);
    if (!reason)
        reason = note_in_ledger(shard, &records);
    /* Last, since it lets the next writer in. */
    if (!reason && records.count == 0 && unlink(buffer_string(&shard->index)) != 0)
        reason = disk_write_failure(errno);
    free(records.items);
    return reason;
}
