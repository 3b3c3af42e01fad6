#include "common/cache/local/lmdb_file.h"

#include "common/base/digest.h"
#include "common/base/pages.h"
#include "common/cache/local/lmdb_imports.h"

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

static enum reason read_content(struct lmdb_file *db)
{
    size_t size = (size_t)db->file.status.st_size;
    buffer_truncate(&db->content, 0);
    if (size < CHECKSUM_OFFSET + sizeof(struct digest) || size > LIMIT_BYTES)
        return REASON_CORRUPT_INDEX;
    uint8_t *data = buffer_extend(&db->content, size);
    if (!data)
        return REASON_OUT_OF_MEMORY;
    if (size >= PREFAULT_FROM_BYTES)
        pages_prefault(data, size);
    if (file_read_at(db->file.fd, data, size, 0))
        return REASON_NONE;
    buffer_truncate(&db->content, 0);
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

static enum reason read_verified(struct lmdb_file *db)
{
    enum reason reason = read_content(db);
    if (reason)
        return reason;
    struct digest checksum = checksum_of(&db->content);
    struct view stored = view_of(db->content.data + CHECKSUM_OFFSET, sizeof(checksum.bytes));
    return view_equal(stored, digest_view(&checksum)) ? REASON_NONE : REASON_CORRUPT_INDEX;
}

static enum reason start(struct lmdb_file *db, unsigned flags, size_t map_bytes)
{
    lmdb_lend(db->file.fd, &db->content);
    int status = mdb_env_create(&db->environment);
    if (!status)
        status = mdb_env_set_mapsize(db->environment, map_bytes);
    if (!status)
        status =
            mdb_env_open(db->environment, "", flags | MDB_NOSUBDIR | MDB_NOLOCK | MDB_NOSYNC, 0600);
    if (!status)
        status = mdb_txn_begin(db->environment, NULL, flags, &db->transaction);
    if (!status)
        status = mdb_dbi_open(db->transaction, NULL, 0, &db->database);
    return failure_of(status);
}

enum reason lmdb_file_read(struct lmdb_file *db, const char *path)
{
    *db = (struct lmdb_file){0};
    enum reason reason = disk_open(&db->file, path, O_RDONLY);
    if (!reason)
        reason = read_verified(db);
    return reason ? reason : start(db, MDB_RDONLY, db->content.size);
}

enum reason lmdb_file_read_settled(struct lmdb_file *db, const char *path)
{
    enum reason reason = lmdb_file_read(db, path);
    for (int i = 1; reason == REASON_CORRUPT_INDEX && i < SETTLE_ATTEMPTS; i++) {
        lmdb_file_close(db);
        usleep(SETTLE_PAUSE_US);
        reason = lmdb_file_read(db, path);
    }
    return reason;
}

/* Keeps a copy of the damaged file for diagnosis, if there is room for one. */
static void set_aside(const struct lmdb_file *db, const char *path)
{
    struct buffer aside = {0};
    struct disk_file file = {.fd = -1};
    buffer_printf(&aside, "%s" DISK_DAMAGED_SUFFIX, path);
    if (!aside.failed && file_size_allowed(db->content.size) &&
        !disk_open(&file, buffer_string(&aside), O_WRONLY | O_CREAT | O_TRUNC) &&
        !file_write(file.fd, buffer_view(&db->content)))
        unlink(buffer_string(&aside));
    disk_close(&file);
    buffer_release(&aside);
}

enum reason lmdb_file_lock(struct lmdb_file *db, const char *path, unsigned wait_ms)
{
    *db = (struct lmdb_file){0};
    enum reason reason = disk_open_locked(&db->file, path, O_CREAT, wait_ms);
    if (reason || db->file.status.st_size == 0)
        return reason;
    reason = read_verified(db);
    if (reason != REASON_CORRUPT_INDEX)
        return reason;
    /* Emptied in place, because other writers are waiting for the lock of this very file. */
    if (ftruncate(db->file.fd, 0) != 0)
        return disk_write_failure(errno);
    db->file.status.st_size = 0;
    set_aside(db, path);
    buffer_truncate(&db->content, 0);
    return REASON_NONE;
}

bool lmdb_file_is_new(const struct lmdb_file *db)
{
    return db->content.size == 0;
}

enum reason lmdb_file_begin(struct lmdb_file *db, size_t record_count)
{
    size_t page_bytes = (size_t)getpagesize();
    size_t pages = (2 * db->content.size + record_count * ROOM_PER_RECORD_BYTES) / page_bytes;
    size_t map_bytes = (pages + SPARE_PAGES) * page_bytes;
    if (!buffer_reserve(&db->content, map_bytes - db->content.size))
        return REASON_OUT_OF_MEMORY;
    return start(db, 0, map_bytes);
}

static MDB_val value_of(struct view bytes)
{
    return (MDB_val){.mv_size = bytes.size, .mv_data = (void *)bytes.data};
}

static struct view view_of_value(MDB_val value)
{
    return view_of(value.mv_data, value.mv_size);
}

struct view lmdb_file_get(const struct lmdb_file *db, struct view key)
{
    MDB_val name = value_of(key);
    MDB_val value;
    if (mdb_get(db->transaction, db->database, &name, &value) != MDB_SUCCESS)
        return (struct view){0};
    return view_of_value(value);
}

size_t lmdb_file_count(const struct lmdb_file *db)
{
    MDB_stat status = {0};
    mdb_stat(db->transaction, db->database, &status);
    return status.ms_entries;
}

enum reason lmdb_file_each(const struct lmdb_file *db,
                           void (*visit)(void *context, struct view key, struct view value),
                           void *context)
{
    MDB_cursor *cursor;
    int status = mdb_cursor_open(db->transaction, db->database, &cursor);
    if (status)
        return failure_of(status);
    MDB_val key;
    MDB_val value;
    while ((status = mdb_cursor_get(cursor, &key, &value, MDB_NEXT)) == MDB_SUCCESS)
        visit(context, view_of_value(key), view_of_value(value));
    mdb_cursor_close(cursor);
    return status == MDB_NOTFOUND ? REASON_NONE : failure_of(status);
}

enum reason lmdb_file_put(struct lmdb_file *db, struct view key, struct view value)
{
    MDB_val name = value_of(key);
    MDB_val data = value_of(value);
    return failure_of(mdb_put(db->transaction, db->database, &name, &data, 0));
}

enum reason lmdb_file_remove(struct lmdb_file *db, struct view key)
{
    MDB_val name = value_of(key);
    int status = mdb_del(db->transaction, db->database, &name, NULL);
    return status == MDB_NOTFOUND ? REASON_NONE : failure_of(status);
}

static void stop(struct lmdb_file *db)
{
    if (db->transaction)
        mdb_txn_abort(db->transaction);
    if (db->environment)
        mdb_env_close(db->environment);
    db->transaction = NULL;
    db->environment = NULL;
}

void lmdb_file_empty(struct lmdb_file *db)
{
    stop(db);
    buffer_truncate(&db->content, 0);
}

/* The part past the old end is written first, so that a full disk leaves the old content intact. */
static enum reason write_content(struct lmdb_file *db)
{
    const struct disk_file *file = &db->file;
    struct view content = buffer_view(&db->content);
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

enum reason lmdb_file_commit(struct lmdb_file *db)
{
    enum reason reason = failure_of(mdb_txn_commit(db->transaction));
    db->transaction = NULL;
    stop(db);
    if (reason)
        return reason;
    if (db->content.size > LIMIT_BYTES)
        return REASON_STORE_FULL;
    if (!file_size_allowed(db->content.size))
        return REASON_FILE_SIZE_LIMIT;
    struct digest checksum = checksum_of(&db->content);
    memcpy(db->content.data + CHECKSUM_OFFSET, checksum.bytes, sizeof(checksum.bytes));
    return write_content(db);
}

void lmdb_file_close(struct lmdb_file *db)
{
    stop(db);
    disk_close(&db->file);
    buffer_release(&db->content);
}
