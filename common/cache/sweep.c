#include "common/cache/sweep.h"

#include "common/base/array.h"
#include "common/cache/claim_file.h"
#include "common/cache/incoming.h"
#include "common/cache/index.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    DAMAGED_KEPT_S = 7 * 24 * 3600
};

/* The change time is when it was set aside. */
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
    struct table table;
    enum reason reason = index_begin(shard, &table, wait_ms);
    if (!reason)
        reason = index_reconcile(shard, &table, &health->orphans);
    if (!reason)
        reason = index_commit(shard, &table);
    table_close(&table);
    return reason;
}

void sweep_root(const char *root, struct store_health *health)
{
    health->orphans += incoming_sweep(root) + claim_file_sweep(root);
    remove_if_old(root, "entry" DISK_DAMAGED_SUFFIX);
    remove_if_old(root, "counters" DISK_DAMAGED_SUFFIX);
}

enum reason sweep_check_table(const char *path, bool may_write, struct store_health *health)
{
    struct table table;
    enum reason reason = table_read_settled(&table, path);
    bool is_damaged = reason == REASON_CORRUPT_INDEX && table.file.status.st_size > 0;
    table_close(&table);
    if (reason != REASON_CORRUPT_INDEX)
        return reason == REASON_NOT_CACHED ? REASON_NONE : reason;
    reason = REASON_NONE;
    if (is_damaged && may_write) {
        reason = table_lock(&table, path, SHARD_WRITE_WAIT_MS);
        is_damaged = reason || table_is_new(&table);
        table_close(&table);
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
    if (!reason) {
        health->intact.entries++;
        health->intact.size_bytes += record->size_bytes;
    }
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
    enum reason reason = sweep_check_table(buffer_string(&shard->index), may_write, health);
    if (!reason && may_write)
        reason = sweep_shard(shard, SHARD_WRITE_WAIT_MS, health);
    if (!reason)
        reason = index_list_files(shard, &records);
    for (size_t i = 0; !reason && i < records.count; i++)
        reason = verify_entry(shard, &records.items[i], may_write, health);
    free(records.items);
    return reason;
}
