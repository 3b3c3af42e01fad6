#include "common/cache/evict.h"

#include "common/base/clock.h"
#include "common/cache/index.h"
#include "common/cache/ledger.h"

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
    ABSENT, /* Whatever its slot says, it holds nothing. */
    PRESENT,
    BUSY
};

struct pass {
    const char *root;
    uint64_t limit_bytes;
    enum shard_state states[SHARD_COUNT];
    struct ledger ledger;
};

static uint64_t excess_of(const struct pass *pass)
{
    uint64_t total_bytes = 0;
    for (unsigned number = 0; number < SHARD_COUNT; number++)
        if (pass->states[number] != ABSENT)
            total_bytes += pass->ledger.slots[number].size_bytes;
    return total_bytes > pass->limit_bytes ? total_bytes - pass->limit_bytes : 0;
}

/* SHARD_COUNT if no shard but `except` can give anything. */
static unsigned oldest_shard(const struct pass *pass, unsigned except)
{
    const struct ledger_slot *slots = pass->ledger.slots;
    unsigned oldest = SHARD_COUNT;
    for (unsigned number = 0; number < SHARD_COUNT; number++) {
        if (number != except && pass->states[number] == PRESENT && slots[number].size_bytes > 0 &&
            (oldest == SHARD_COUNT || slots[number].oldest_use_us < slots[oldest].oldest_use_us))
            oldest = number;
    }
    return oldest;
}

/* One that the ledger does not know comes first, and is only counted. */
static unsigned next_shard(const struct pass *pass)
{
    for (unsigned number = 0; number < SHARD_COUNT; number++)
        if (pass->states[number] == PRESENT && !pass->ledger.slots[number].is_known)
            return number;
    return excess_of(pass) > 0 ? oldest_shard(pass, SHARD_COUNT) : SHARD_COUNT;
}

/* The latest use at which an entry of this shard is still among the store's oldest. */
static uint64_t cutoff_for(const struct pass *pass, unsigned number)
{
    unsigned rival = oldest_shard(pass, number);
    if (rival == SHARD_COUNT)
        return UINT64_MAX;
    uint64_t use_us = pass->ledger.slots[rival].oldest_use_us;
    uint64_t now_us = clock_unix_us();
    return use_us + (now_us > use_us ? (now_us - use_us) / AGE_TOLERANCE : 0);
}

/* Takes the use and the size from the file. False if there is none. */
static bool refresh(const struct shard *shard, struct store_record *record)
{
    struct stat status;
    struct buffer path = shard_entry_path(shard, record->key);
    bool exists = lstat(buffer_string(&path), &status) == 0 && S_ISREG(status.st_mode);
    /* After a clock was set back, such an entry would outlast all others. */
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
static enum reason refresh_records(const struct shard *shard, struct table *table,
                                   struct store_record *records, size_t count)
{
    enum reason reason = REASON_NONE;
    for (size_t i = 0; !reason && i < count; i++) {
        struct store_record before = records[i];
        if (!refresh(shard, &records[i]))
            records[i].last_use_us = 0; /* It goes first, which frees what was counted for it. */
        else if (records[i].last_use_us != before.last_use_us)
            reason = index_put(table, &records[i]);
        records[i].size_bytes = before.size_bytes;
    }
    qsort(records, count, sizeof(*records), oldest_first);
    return reason;
}

static enum reason remove_oldest(const struct pass *pass, const struct shard *shard,
                                 struct table *table, struct index_records *records)
{
    uint64_t excess_bytes = excess_of(pass);
    uint64_t cutoff_us = cutoff_for(pass, shard->number);
    size_t count = records->count < STEP_RECORDS ? records->count : STEP_RECORDS;
    qsort(records->items, records->count, sizeof(*records->items), oldest_first);
    if (count < records->count && records->items[count].last_use_us < cutoff_us)
        cutoff_us = records->items[count].last_use_us;

    enum reason reason = refresh_records(shard, table, records->items, count);
    struct store_usage removed = {0};
    uint64_t freed_bytes = 0;
    for (size_t i = 0; !reason && i < count && freed_bytes < excess_bytes &&
                       records->items[i].last_use_us <= cutoff_us;
         i++) {
        reason = shard_remove(shard, table, &records->items[i], &removed);
        freed_bytes += records->items[i].size_bytes;
    }
    return reason;
}

static enum reason step_in(struct pass *pass, const struct shard *shard)
{
    struct table table;
    struct index_records records = {0};
    bool was_known = pass->ledger.slots[shard->number].is_known;
    enum reason reason = index_begin(shard, &table, STEP_WAIT_MS);
    if (!reason && was_known) {
        ledger_read(pass->root, &pass->ledger); /* Another pass may have done the work by now. */
        reason = index_list_table(&table, &records);
    }
    if (!reason && records.count > 0)
        reason = remove_oldest(pass, shard, &table, &records);
    if (!reason)
        reason = index_commit(shard, &table);
    table_close(&table);
    free(records.items);
    return reason;
}

/* False when the pass must end: a ledger that cannot be written would never show the progress. */
static bool step(struct pass *pass, unsigned number)
{
    struct shard shard;
    enum reason reason =
        shard_init(&shard, pass->root, number) ? step_in(pass, &shard) : REASON_OUT_OF_MEMORY;
    shard_release(&shard);
    if (reason)
        pass->states[number] = BUSY;
    bool has_slot = pass->ledger.slots[number].is_known;
    return !reason || reason == REASON_STORE_BUSY || reason == REASON_STORE_UNSAFE || !has_slot;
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

bool evict_is_due(const char *root, uint64_t limit_bytes)
{
    struct ledger *ledger = malloc(sizeof(*ledger));
    if (!ledger)
        return false;
    ledger_read(root, ledger);
    uint64_t total_bytes = 0;
    for (unsigned number = 0; number < SHARD_COUNT; number++)
        total_bytes += ledger->slots[number].size_bytes;
    free(ledger);
    return total_bytes > limit_bytes;
}

bool evict_pass(const char *root, uint64_t limit_bytes, unsigned budget_ms)
{
    uint64_t deadline_ns = clock_monotonic_ns() + (uint64_t)budget_ms * 1000000;
    struct pass *pass = calloc(1, sizeof(*pass));
    if (!pass)
        return false;
    pass->root = root;
    pass->limit_bytes = limit_bytes;
    find_shards(pass);
    unsigned number;
    do {
        ledger_read(root, &pass->ledger);
        number = next_shard(pass);
    } while (number < SHARD_COUNT && step(pass, number) && clock_monotonic_ns() < deadline_ns);
    bool is_done = number == SHARD_COUNT && excess_of(pass) == 0;
    free(pass);
    return is_done;
}
