#include "common/cache/local/evict.h"

#include "common/base/array.h"
#include "common/base/clock.h"
#include "common/cache/local/index.h"
#include "common/cache/local/shard_sizes.h"
#include "common/cache/local/sweep.h"
#include "common/host/filesystem.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    STEP_RECORDS = 64,
    STEP_WAIT_MS = 2,
    /* Ages within this fraction of each other count as equal, so that a step can take several. */
    AGE_TOLERANCE = 16,
    CLOCK_TOLERANCE_US = 60 * 1000 * 1000
};

enum shard_state {
    ABSENT, /* It has no folder, so its recorded size is ignored. */
    PRESENT,
    BUSY
};

struct pass {
    const char *root;
    uint64_t limit_bytes; /* For the shards alone. */
    uint64_t deadline_ns;
    enum shard_state states[SHARD_COUNT];
    struct shard_sizes sizes;
};

static uint64_t total_of(const struct pass *pass)
{
    uint64_t total_bytes = 0;
    for (unsigned number = 0; number < SHARD_COUNT; number++)
        if (pass->states[number] != ABSENT)
            total_bytes += pass->sizes.slots[number].size_bytes;
    return total_bytes;
}

static uint64_t minus(uint64_t whole, uint64_t part)
{
    return whole > part ? whole - part : 0;
}

static uint64_t excess_of(const struct pass *pass)
{
    return minus(total_of(pass), pass->limit_bytes);
}

/* The shard with the oldest entry, other than `except`. SHARD_COUNT if there is none. */
static unsigned oldest_shard(const struct pass *pass, unsigned except)
{
    const struct shard_size *slots = pass->sizes.slots;
    unsigned oldest = SHARD_COUNT;
    for (unsigned number = 0; number < SHARD_COUNT; number++) {
        if (number != except && pass->states[number] == PRESENT && slots[number].size_bytes > 0 &&
            (oldest == SHARD_COUNT || slots[number].oldest_use_us < slots[oldest].oldest_use_us))
            oldest = number;
    }
    return oldest;
}

/* A shard of unknown size comes first. Its step records its size, and evicts nothing. */
static unsigned next_shard(const struct pass *pass)
{
    for (unsigned number = 0; number < SHARD_COUNT; number++)
        if (pass->states[number] == PRESENT && !pass->sizes.slots[number].is_known)
            return number;
    return excess_of(pass) > 0 ? oldest_shard(pass, SHARD_COUNT) : SHARD_COUNT;
}

/* Entries last used after this time are younger than the oldest of another shard, so they stay. */
static uint64_t cutoff_for(const struct pass *pass, unsigned number)
{
    unsigned next_oldest = oldest_shard(pass, number);
    if (next_oldest == SHARD_COUNT)
        return UINT64_MAX;
    uint64_t use_us = pass->sizes.slots[next_oldest].oldest_use_us;
    uint64_t now_us = clock_unix_us();
    return use_us + (now_us > use_us ? (now_us - use_us) / AGE_TOLERANCE : 0);
}

/* Updates the record's last use and size from the entry's file. False if the file is gone. */
static bool refresh(const struct shard *shard, struct store_record *record)
{
    struct stat status;
    struct buffer path = shard_entry_path(shard, record->key);
    bool exists = lstat(buffer_string(&path), &status) == 0 && S_ISREG(status.st_mode);
    /* A time in the future, as after the clock was set back, would make it outlast all others. */
    if (exists && disk_modified_us(&status) > clock_unix_us() + CLOCK_TOLERANCE_US &&
        utimensat(AT_FDCWD, buffer_string(&path), NULL, AT_SYMLINK_NOFOLLOW) == 0)
        exists = lstat(buffer_string(&path), &status) == 0;
    if (exists)
        *record = index_record(record->key, &status, record->kind);
    buffer_release(&path);
    return exists;
}

static int oldest_first(const void *left, const void *right)
{
    uint64_t a = ((const struct store_record *)left)->last_use_us;
    uint64_t b = ((const struct store_record *)right)->last_use_us;
    return (a > b) - (a < b);
}

/* Brings the first `count` records up to date, and leaves them oldest first. */
static enum reason refresh_records(const struct shard *shard, struct lmdb_file *index,
                                   struct store_record *records, size_t count)
{
    enum reason reason = REASON_NONE;
    for (size_t i = 0; !reason && i < count; i++) {
        struct store_record before = records[i];
        if (!refresh(shard, &records[i]))
            records[i].last_use_us = 0; /* A record without a file is removed first. */
        else if (records[i].last_use_us != before.last_use_us)
            reason = index_put(index, &records[i]);
        records[i].disk_bytes = before.disk_bytes;
    }
    qsort(records, count, sizeof(*records), oldest_first);
    return reason;
}

static enum reason remove_oldest(const struct pass *pass, const struct shard *shard,
                                 struct lmdb_file *index, struct index_records *records)
{
    uint64_t excess_bytes = excess_of(pass);
    uint64_t cutoff_us = cutoff_for(pass, shard->number);
    size_t count = records->count < STEP_RECORDS ? records->count : STEP_RECORDS;
    qsort(records->items, records->count, sizeof(*records->items), oldest_first);
    if (count < records->count && records->items[count].last_use_us < cutoff_us)
        cutoff_us = records->items[count].last_use_us;

    enum reason reason = refresh_records(shard, index, records->items, count);
    struct store_usage removed = {0};
    uint64_t freed_bytes = 0;
    for (size_t i = 0; !reason && i < count && freed_bytes < excess_bytes &&
                       records->items[i].last_use_us <= cutoff_us;
         i++) {
        reason = shard_remove(shard, &records->items[i], &removed);
        if (!reason)
            reason = lmdb_file_remove(index, digest_view(&records->items[i].key));
        freed_bytes += records->items[i].disk_bytes;
    }
    return reason;
}

static enum reason step_in(struct pass *pass, const struct shard *shard)
{
    struct lmdb_file index;
    struct index_records records = {0};
    bool was_known = pass->sizes.slots[shard->number].is_known;
    enum reason reason = index_begin(shard, &index, STEP_WAIT_MS);
    if (!reason && was_known) {
        /* Another pass may have done the work by now. */
        shard_sizes_read(pass->root, &pass->sizes);
        reason = index_list_open(&index, &records);
    }
    if (!reason && records.count > 0)
        reason = remove_oldest(pass, shard, &index, &records);
    if (!reason)
        reason = index_commit(shard, &index);
    lmdb_file_close(&index);
    free(records.items);
    return reason;
}

/* False if the pass must end, as when it cannot record sizes and so would never progress. */
static bool step(struct pass *pass, unsigned number)
{
    struct shard shard;
    enum reason reason =
        shard_init(&shard, pass->root, number) ? step_in(pass, &shard) : REASON_OUT_OF_MEMORY;
    /* If the disk has no room even to update the index, only clearing the shard makes any. */
    bool is_cleared = reason == REASON_STORE_FULL && !shard_clear(&shard, &(struct store_usage){0});
    shard_release(&shard);
    if (reason)
        pass->states[number] = is_cleared ? ABSENT : BUSY;
    bool has_slot = pass->sizes.slots[number].is_known;
    return !reason || is_cleared || reason == REASON_STORE_BUSY || reason == REASON_STORE_UNSAFE ||
           !has_slot;
}

static void find_shards(struct pass *pass)
{
    DIR *folder = disk_open_folder(pass->root);
    if (!folder)
        return;
    for (struct dirent *item; (item = readdir(folder));)
        if (strlen(item->d_name) == 2 && strspn(item->d_name, "0123456789abcdef") == 2)
            pass->states[strtoul(item->d_name, NULL, 16)] = PRESENT;
    closedir(folder);
}

static uint64_t bytes_of_item(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 ? disk_bytes_of(&status) : 0;
}

uint64_t evict_overhead_bytes(const char *root)
{
    static const char *const files[] = {"..",
                                        ".",
                                        "counters",
                                        "counters" DISK_DAMAGED_SUFFIX,
                                        DISK_LEDGER_NAME,
                                        "entry" DISK_DAMAGED_SUFFIX};
    static const char *const folders[] = {"claims", "counters.late", "incoming"};
    uint64_t total_bytes = 0;
    for (size_t i = 0; i < ARRAY_COUNT(files); i++)
        total_bytes += disk_bytes_at(root, files[i]);
    for (size_t i = 0; i < ARRAY_COUNT(folders); i++)
        total_bytes += disk_sum_over(root, folders[i], bytes_of_item);
    return total_bytes;
}

bool evict_is_due(const char *root, uint64_t limit_bytes)
{
    struct shard_sizes *sizes = malloc(sizeof(*sizes));
    if (!sizes)
        return false;
    shard_sizes_read(root, sizes);
    uint64_t total_bytes = 0;
    for (unsigned number = 0; number < SHARD_COUNT; number++)
        total_bytes += sizes->slots[number].size_bytes;
    free(sizes);
    return total_bytes > limit_bytes;
}

/* False if work may remain. */
static bool run(struct pass *pass, uint64_t limit_bytes)
{
    pass->limit_bytes = limit_bytes;
    unsigned number;
    do {
        shard_sizes_read(pass->root, &pass->sizes);
        number = next_shard(pass);
    } while (number < SHARD_COUNT && step(pass, number) &&
             clock_monotonic_ns() < pass->deadline_ns);
    return number == SHARD_COUNT && excess_of(pass) == 0;
}

/* Starts a pass by measuring the shards of unknown size. The caller frees it. May give NULL. */
static struct pass *begin(const char *root, unsigned budget_ms)
{
    struct pass *pass = calloc(1, sizeof(*pass));
    if (!pass)
        return NULL;
    pass->root = root;
    pass->deadline_ns = clock_monotonic_ns() + budget_ms * NS_PER_MS;
    find_shards(pass);
    run(pass, UINT64_MAX);
    return pass;
}

bool evict_pass(const char *root, uint64_t limit_bytes, unsigned budget_ms)
{
    struct pass *pass = begin(root, budget_ms);
    if (!pass)
        return false;
    uint64_t overhead_bytes = evict_overhead_bytes(root);
    if (total_of(pass) + overhead_bytes > limit_bytes) {
        sweep_leftovers(root);
        overhead_bytes = evict_overhead_bytes(root);
    }
    bool is_done = run(pass, minus(limit_bytes, overhead_bytes));
    free(pass);
    return is_done;
}

bool evict_for_room(const char *root, uint64_t wanted_bytes, unsigned budget_ms)
{
    sweep_leftovers(root);
    struct pass *pass = begin(root, budget_ms);
    uint64_t held_bytes = pass ? total_of(pass) : 0;
    struct filesystem filesystem = {0};
    filesystem_of(root, &filesystem);
    bool helps = held_bytes > 0 && held_bytes + filesystem.free_bytes >= wanted_bytes;
    if (helps)
        run(pass, minus(held_bytes, wanted_bytes));
    free(pass);
    return helps;
}
