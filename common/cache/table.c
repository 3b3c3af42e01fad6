#include "common/cache/table.h"

#include "common/base/digest.h"
#include "common/base/pages.h"
#include "common/cache/lmdb_imports.h"

#include <errno.h>
#include <fcntl.h>
#include <lmdb.h>
#include <unistd.h>

enum {
    CHECKSUM_OFFSET = 1024,
    LIMIT_BYTES = 64 * 1024 * 1024,
    PREFAULT_FROM_BYTES = 32 * 1024,
    SPARE_PAGES = 16,
    ROOM_PER_RECORD_BYTES = 256,
    SETTLE_ATTEMPTS = 20,
    SETTLE_PAUSE_US = 1000
};

static enum reason failure_of(int status)
{
    if (status == MDB_SUCCESS)
        return REASON_NONE;
    return status == ENOMEM ? REASON_OUT_OF_MEMORY : REASON_CORRUPT_INDEX;
}

static enum reason read_content(struct table *table)
{
    size_t size = (size_t)table->file.status.st_size;
    buffer_truncate(&table->content, 0);
    if (size < CHECKSUM_OFFSET + sizeof(struct digest) || size > LIMIT_BYTES)
        return REASON_CORRUPT_INDEX;
    uint8_t *data = buffer_extend(&table->content, size);
    if (!data)
        return REASON_OUT_OF_MEMORY;
    if (size >= PREFAULT_FROM_BYTES)
        pages_prefault(data, size);
    if (file_read_at(table->file.fd, data, size, 0))
        return REASON_NONE;
    buffer_truncate(&table->content, 0);
    return REASON_CORRUPT_INDEX;
}

static struct digest checksum_of(struct buffer *content)
{
    uint8_t stored[sizeof(struct digest)];
    memcpy(stored, content->data + CHECKSUM_OFFSET, sizeof(stored));
    memset(content->data + CHECKSUM_OFFSET, 0, sizeof(stored));
    struct digest checksum = digest_of(buffer_view(content));
    memcpy(content->data + CHECKSUM_OFFSET, stored, sizeof(stored));
    return checksum;
}

static enum reason read_verified(struct table *table)
{
    enum reason reason = read_content(table);
    if (reason)
        return reason;
    struct digest checksum = checksum_of(&table->content);
    struct view stored = view_of(table->content.data + CHECKSUM_OFFSET, sizeof(checksum.bytes));
    return view_equal(stored, digest_view(&checksum)) ? REASON_NONE : REASON_CORRUPT_INDEX;
}

static enum reason start(struct table *table, unsigned flags, size_t map_bytes)
{
    lmdb_lend(table->file.fd, &table->content);
    int status = mdb_env_create(&table->environment);
    if (!status)
        status = mdb_env_set_mapsize(table->environment, map_bytes);
    if (!status)
        status = mdb_env_open(table->environment, "",
                              flags | MDB_NOSUBDIR | MDB_NOLOCK | MDB_NOSYNC, 0600);
    if (!status)
        status = mdb_txn_begin(table->environment, NULL, flags, &table->transaction);
    if (!status)
        status = mdb_dbi_open(table->transaction, NULL, 0, &table->database);
    return failure_of(status);
}

enum reason table_read(struct table *table, const char *path)
{
    *table = (struct table){0};
    enum reason reason = disk_open(&table->file, path, O_RDONLY);
    if (!reason)
        reason = read_verified(table);
    return reason ? reason : start(table, MDB_RDONLY, table->content.size);
}

enum reason table_read_settled(struct table *table, const char *path)
{
    enum reason reason = table_read(table, path);
    for (int i = 1; reason == REASON_CORRUPT_INDEX && i < SETTLE_ATTEMPTS; i++) {
        table_close(table);
        usleep(SETTLE_PAUSE_US);
        reason = table_read(table, path);
    }
    return reason;
}

/* Keeps a copy for whoever wants to know what happened, if there is room for one. */
static void set_aside(const struct table *table, const char *path)
{
    struct buffer aside = {0};
    struct disk_file file = {.fd = -1};
    buffer_printf(&aside, "%s" DISK_DAMAGED_SUFFIX, path);
    if (!aside.failed && file_size_allowed(table->content.size) &&
        !disk_open(&file, buffer_string(&aside), O_WRONLY | O_CREAT | O_TRUNC) &&
        !file_write(file.fd, buffer_view(&table->content)))
        unlink(buffer_string(&aside));
    disk_close(&file);
    buffer_release(&aside);
}

enum reason table_lock(struct table *table, const char *path, unsigned wait_ms)
{
    *table = (struct table){0};
    enum reason reason = disk_open_locked(&table->file, path, O_CREAT, wait_ms);
    if (reason || table->file.status.st_size == 0)
        return reason;
    reason = read_verified(table);
    if (reason != REASON_CORRUPT_INDEX)
        return reason;
    /* Emptied in place, because other writers are waiting for the lock of this very file. */
    if (ftruncate(table->file.fd, 0) != 0)
        return disk_write_failure(errno);
    table->file.status.st_size = 0;
    set_aside(table, path);
    buffer_truncate(&table->content, 0);
    return REASON_NONE;
}

bool table_is_new(const struct table *table)
{
    return table->content.size == 0;
}

enum reason table_begin(struct table *table, size_t record_count)
{
    size_t page_bytes = (size_t)getpagesize();
    size_t pages = (2 * table->content.size + record_count * ROOM_PER_RECORD_BYTES) / page_bytes;
    size_t map_bytes = (pages + SPARE_PAGES) * page_bytes;
    if (!buffer_reserve(&table->content, map_bytes - table->content.size))
        return REASON_OUT_OF_MEMORY;
    return start(table, 0, map_bytes);
}

static MDB_val value_of(struct view bytes)
{
    return (MDB_val){.mv_size = bytes.size, .mv_data = (void *)bytes.data};
}

static struct view view_of_value(MDB_val value)
{
    return view_of(value.mv_data, value.mv_size);
}

struct view table_get(const struct table *table, struct view key)
{
    MDB_val name = value_of(key);
    MDB_val value;
    if (mdb_get(table->transaction, table->database, &name, &value) != MDB_SUCCESS)
        return (struct view){0};
    return view_of_value(value);
}

size_t table_count(const struct table *table)
{
    MDB_stat status = {0};
    mdb_stat(table->transaction, table->database, &status);
    return status.ms_entries;
}

enum reason table_each(const struct table *table,
                       void (*visit)(void *context, struct view key, struct view value),
                       void *context)
{
    MDB_cursor *cursor;
    int status = mdb_cursor_open(table->transaction, table->database, &cursor);
    if (status)
        return failure_of(status);
    MDB_val key;
    MDB_val value;
    while ((status = mdb_cursor_get(cursor, &key, &value, MDB_NEXT)) == MDB_SUCCESS)
        visit(context, view_of_value(key), view_of_value(value));
    mdb_cursor_close(cursor);
    return status == MDB_NOTFOUND ? REASON_NONE : failure_of(status);
}

enum reason table_put(struct table *table, struct view key, struct view value)
{
    MDB_val name = value_of(key);
    MDB_val data = value_of(value);
    return failure_of(mdb_put(table->transaction, table->database, &name, &data, 0));
}

enum reason table_remove(struct table *table, struct view key)
{
    MDB_val name = value_of(key);
    int status = mdb_del(table->transaction, table->database, &name, NULL);
    return status == MDB_NOTFOUND ? REASON_NONE : failure_of(status);
}

static void stop(struct table *table)
{
    if (table->transaction)
        mdb_txn_abort(table->transaction);
    if (table->environment)
        mdb_env_close(table->environment);
    table->transaction = NULL;
    table->environment = NULL;
}

void table_empty(struct table *table)
{
    stop(table);
    buffer_truncate(&table->content, 0);
}

/* Growth goes first, so that a full disk leaves the old records good. */
static enum reason write_content(struct table *table)
{
    const struct disk_file *file = &table->file;
    struct view content = buffer_view(&table->content);
    size_t kept = (size_t)file->status.st_size;
    if (kept > content.size)
        kept = content.size;
    enum reason reason =
        disk_write_at(file, view_of(content.data + kept, content.size - kept), kept);
    if (!reason)
        reason = disk_write_at(file, view_of(content.data, kept), 0);
    off_t size = reason ? file->status.st_size : (off_t)content.size;
    if ((reason || size < file->status.st_size) && ftruncate(file->fd, size) != 0 && !reason)
        return disk_write_failure(errno);
    return reason;
}

enum reason table_commit(struct table *table)
{
    enum reason reason = failure_of(mdb_txn_commit(table->transaction));
    table->transaction = NULL;
    stop(table);
    if (reason)
        return reason;
    if (table->content.size > LIMIT_BYTES)
        return REASON_STORE_FULL;
    if (!file_size_allowed(table->content.size))
        return REASON_FILE_SIZE_LIMIT;
    struct digest checksum = checksum_of(&table->content);
    memcpy(table->content.data + CHECKSUM_OFFSET, checksum.bytes, sizeof(checksum.bytes));
    return write_content(table);
}

void table_close(struct table *table)
{
    stop(table);
    disk_close(&table->file);
    buffer_release(&table->content);
}
