/* Operations on the whole store: listing, statistics, removal and verification. */
#include "common/base/array.h"
#include "common/cache/local/evict.h"
#include "common/cache/local/index.h"
#include "common/cache/local/shard_sizes.h"
#include "common/cache/local/store_private.h"
#include "common/cache/local/sweep.h"

#include <stdlib.h>
#include <sys/param.h>

/* A store that does not exist is an empty one. */
static enum reason unless_absent(enum reason reason)
{
    return reason == REASON_NOT_CACHED ? REASON_NONE : reason;
}

enum reason store_for_each(struct store *store,
                           bool (*visit)(void *context, const struct store_record *record),
                           void *context)
{
    enum reason reason = store_check_folders(store);
    if (reason)
        return unless_absent(reason);
    bool goes_on = true;
    for (unsigned number = 0; goes_on && !reason && number < SHARD_COUNT; number++) {
        struct shard shard;
        struct index_records records = {0};
        reason = shard_init(&shard, store_root(store), number) ? index_list(&shard, &records)
                                                               : REASON_OUT_OF_MEMORY;
        for (size_t i = 0; goes_on && !reason && i < records.count; i++)
            goes_on = visit(context, &records.items[i]);
        free(records.items);
        shard_release(&shard);
    }
    return reason;
}

/* What a shard takes on disk apart from its entries. */
struct shard_overhead {
    uint64_t folder_bytes, index_bytes;
};

static struct shard_overhead overhead_of(const struct store *store, unsigned number)
{
    struct shard shard;
    struct shard_overhead overhead = {0};
    if (shard_init(&shard, store_root(store), number)) {
        const char *folder = buffer_string(&shard.folder);
        overhead.folder_bytes =
            disk_bytes_at(folder, ".") + disk_bytes_at(folder, "index" DISK_DAMAGED_SUFFIX);
        overhead.index_bytes = disk_bytes_at(folder, "index");
    }
    shard_release(&shard);
    return overhead;
}

/* An estimate for a shard that keeps only `record_count` records, whose index shrinks to match. */
static uint64_t overhead_with(struct shard_overhead now, uint64_t record_count)
{
    return record_count ? now.folder_bytes + MIN(now.index_bytes, index_most_bytes(record_count))
                        : 0;
}

size_t store_count_fitting(struct store *store, const struct store_record *records, size_t count,
                           uint64_t limit_bytes)
{
    struct shard_overhead overheads[SHARD_COUNT];
    uint64_t kept[SHARD_COUNT] = {0};
    for (unsigned number = 0; number < SHARD_COUNT; number++)
        overheads[number] = overhead_of(store, number);
    uint64_t total_bytes = evict_overhead_bytes(store_root(store));
    for (size_t i = 0; i < count; i++) {
        unsigned number = records[i].key.bytes[0];
        total_bytes += records[i].disk_bytes + overhead_with(overheads[number], kept[number] + 1) -
                       overhead_with(overheads[number], kept[number]);
        kept[number]++;
        if (total_bytes > limit_bytes)
            return i;
    }
    return count;
}

struct tally {
    struct store_stats *stats;
    bool failed;
};

static bool tally_record(void *context, const struct store_record *record)
{
    struct tally *tally = context;
    struct store_stats *stats = tally->stats;
    size_t i = 0;
    while (i < stats->kind_count && strcmp(stats->kinds[i].name, record->kind) != 0)
        i++;
    if (i == stats->kind_count && !ARRAY_PUSH(stats->kinds, stats->kind_count)) {
        tally->failed = true;
        return false;
    }
    memcpy(stats->kinds[i].name, record->kind, sizeof(record->kind));
    store_usage_add(&stats->kinds[i].usage, record);
    store_usage_add(&stats->usage, record);
    stats->disk_bytes += record->disk_bytes;
    return true;
}

static int compare_kinds(const void *a, const void *b)
{
    return strcmp(((const struct store_kind *)a)->name, ((const struct store_kind *)b)->name);
}

enum reason store_read_stats(struct store *store, struct store_stats *stats)
{
    *stats = (struct store_stats){0};
    enum reason reason = store_check_folders(store);
    if (reason)
        return unless_absent(reason);

    uint64_t totals[COUNTER_COUNT];
    reason = counters_read(buffer_string(&store->counters_path), totals);
    stats->hits = totals[COUNTER_HITS];
    stats->misses = totals[COUNTER_MISSES];
    stats->bypasses = totals[COUNTER_BYPASSES];
    stats->saved_ns = totals[COUNTER_SAVED_NS];
    memcpy(stats->reasons, totals + COUNTER_REASONS, sizeof(stats->reasons));

    stats->disk_bytes = evict_overhead_bytes(store_root(store));
    for (unsigned number = 0; number < SHARD_COUNT; number++) {
        struct shard_overhead overhead = overhead_of(store, number);
        stats->disk_bytes += overhead.folder_bytes + overhead.index_bytes;
    }
    struct tally tally = {.stats = stats};
    if (!reason)
        reason = store_for_each(store, tally_record, &tally);
    if (stats->kinds)
        qsort(stats->kinds, stats->kind_count, sizeof(*stats->kinds), compare_kinds);
    return tally.failed ? REASON_OUT_OF_MEMORY : reason;
}

/* REASON_NOT_CACHED when there is no store to change. */
static enum reason prepare_to_change(struct store *store)
{
    return store_may_write(store) ? store_check_folders(store) : REASON_READONLY_MODE;
}

/* Goes on past a failure, and gives the first. */
static enum reason each_shard(const struct store *store,
                              enum reason (*work)(const struct shard *shard, void *context),
                              void *context)
{
    enum reason first = REASON_NONE;
    for (unsigned number = 0; number < SHARD_COUNT; number++) {
        struct shard shard;
        enum reason reason = shard_init(&shard, store_root(store), number) ? work(&shard, context)
                                                                           : REASON_OUT_OF_MEMORY;
        shard_release(&shard);
        first = first ? first : reason;
    }
    return first;
}

static enum reason clear_one(const struct shard *shard, void *removed)
{
    return shard_clear(shard, removed);
}

enum reason store_clear(struct store *store, struct store_usage *removed)
{
    const char *root = store_root(store);
    *removed = (struct store_usage){0};
    enum reason first = prepare_to_change(store);
    if (first)
        return unless_absent(first);
    first = each_shard(store, clear_one, removed);
    sweep_leftovers(root);
    shard_sizes_forget(root);
    enum reason reason = counters_clear(buffer_string(&store->counters_path), SHARD_WRITE_WAIT_MS);
    return first ? first : reason;
}

enum reason store_zero_stats(struct store *store)
{
    enum reason reason = prepare_to_change(store);
    return reason ? unless_absent(reason)
                  : counters_clear(buffer_string(&store->counters_path), SHARD_WRITE_WAIT_MS);
}

/* A full disk is no error here: a later change will mend the index. */
static enum reason sweep_one(const struct shard *shard, void *health)
{
    enum reason reason = sweep_shard(shard, SHARD_WRITE_WAIT_MS, health);
    return reason == REASON_STORE_FULL ? REASON_NONE : reason;
}

struct removal {
    const struct store_record *records;
    size_t count;
    struct store_usage *removed;
};

static enum reason remove_from_one(const struct shard *shard, void *context)
{
    const struct removal *removal = context;
    enum reason reason = REASON_NONE;
    for (size_t i = 0; !reason && i < removal->count; i++)
        if (removal->records[i].key.bytes[0] == shard->number)
            reason = shard_remove(shard, &removal->records[i], removal->removed);
    return reason;
}

enum reason store_remove(struct store *store, const struct store_record *records, size_t count,
                         struct store_usage *removed)
{
    enum reason reason = prepare_to_change(store);
    if (reason)
        return unless_absent(reason);
    /* All the files go first, which makes room to mend the indexes. */
    enum reason first =
        each_shard(store, remove_from_one, &(struct removal){records, count, removed});
    reason = count ? each_shard(store, sweep_one, &(struct store_health){0}) : REASON_NONE;
    return first ? first : reason;
}

enum reason store_sweep(struct store *store, struct store_health *health)
{
    enum reason reason = prepare_to_change(store);
    if (reason)
        return unless_absent(reason);
    sweep_root(store_root(store), health);
    sweep_leftovers(store_root(store));
    return each_shard(store, sweep_one, health);
}

static enum reason mend_one(const struct shard *shard, void *health)
{
    return sweep_verify_shard(shard, true, health);
}

static enum reason check_one(const struct shard *shard, void *health)
{
    return sweep_verify_shard(shard, false, health);
}

enum reason store_verify(struct store *store, struct store_health *health)
{
    enum reason first = store_check_folders(store);
    if (first)
        return unless_absent(first);
    if (store_may_write(store))
        sweep_root(store_root(store), health);
    first = each_shard(store, store_may_write(store) ? mend_one : check_one, health);
    enum reason reason =
        sweep_check_lmdb_file(buffer_string(&store->counters_path), store_may_write(store), health);
    return first ? first : reason;
}
