#include "common/cache/local/sweep.h"

#include "common/base/array.h"
#include "common/cache/local/claim_file.h"
#include "common/cache/local/incoming.h"
#include "common/cache/local/index.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    DAMAGED_KEPT_S = 7 * 24 * 3600
};

/* A damaged file's age counts from when it was set aside, which is its change time. */
static void remove_if_old(const char *folder, const char *name)
{
    struct stat status;
    struct buffer path = disk_path(folder, name);
    if (!path.failed && lstat(buffer_string(&path), &status) == 0 &&
        status.st_ctime < time(NULL) - DAMAGED_KEPT_S)
        unlink(buffer_string(&path));
    buffer_release(&path);
}

enum reason sweep_shard(const struct shard *shard, unsigned wait_ms, struct store_health *health)
{
    if (access(buffer_string(&shard->folder), F_OK) != 0)
        return REASON_NONE;
    remove_if_old(buffer_string(&shard->folder), "index" DISK_DAMAGED_SUFFIX);
    struct lmdb_file db;
    enum reason reason = index_begin(shard, &db, wait_ms);
    if (!reason)
        reason = index_reconcile(shard, &db, &health->orphans);
    if (!reason)
        reason = index_commit(shard, &db);
    lmdb_file_close(&db);
    return reason;
}

void sweep_root(const char *root, struct store_health *health)
{
    health->orphans += incoming_sweep(root) + claim_file_sweep(root);
    remove_if_old(root, "entry" DISK_DAMAGED_SUFFIX);
    remove_if_old(root, "counters" DISK_DAMAGED_SUFFIX);
}

void sweep_leftovers(const char *root)
{
    incoming_sweep(root);
    disk_remove(root, "entry" DISK_DAMAGED_SUFFIX);
    disk_remove(root, "counters" DISK_DAMAGED_SUFFIX);
}

enum reason sweep_check_lmdb_file(const char *path, bool may_write, struct store_health *health)
{
    struct lmdb_file db;
    enum reason reason = lmdb_file_read_settled(&db, path);
    bool is_damaged = reason == REASON_CORRUPT_INDEX && db.file.status.st_size > 0;
    lmdb_file_close(&db);
    if (reason != REASON_CORRUPT_INDEX)
        return reason == REASON_NOT_CACHED ? REASON_NONE : reason;
    reason = REASON_NONE;
    if (is_damaged && may_write) {
        reason = lmdb_file_lock(&db, path, SHARD_WRITE_WAIT_MS);
        is_damaged = reason || lmdb_file_is_new(&db);
        lmdb_file_close(&db);
    }
    health->damaged_indexes += is_damaged;
    return reason;
}

static enum reason verify_entry(const struct shard *shard, const struct store_record *record,
                                bool may_write, struct store_health *health)
{
    struct entry entry = {0};
    enum reason reason = shard_read(shard, record->key, &entry);
    entry_release(&entry);
    if (!reason)
        store_usage_add(&health->intact, record);
    if (!reason || reason == REASON_NOT_CACHED)
        return REASON_NONE;
    struct store_fault *fault = ARRAY_PUSH(health->faults, health->fault_count);
    if (!fault)
        return REASON_OUT_OF_MEMORY;
    *fault = (struct store_fault){record->key, reason};
    if (reason != REASON_CORRUPT_ENTRY || !may_write)
        return REASON_NONE;
    return shard_forget(shard, record->key, SHARD_WRITE_WAIT_MS);
}

enum reason sweep_verify_shard(const struct shard *shard, bool may_write,
                               struct store_health *health)
{
    struct index_records records = {0};
    enum reason reason = sweep_check_lmdb_file(buffer_string(&shard->index), may_write, health);
    if (!reason && may_write)
        reason = sweep_shard(shard, SHARD_WRITE_WAIT_MS, health);
    if (!reason)
        reason = index_list_files(shard, &records);
    for (size_t i = 0; !reason && i < records.count; i++)
        reason = verify_entry(shard, &records.items[i], may_write, health);
    free(records.items);
    return reason;
}
