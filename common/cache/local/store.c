/* Getting and putting entries. A store's folder is laid out like this:
 *
 *   v1/                  the format version; other versions' folders are left alone
 *     counters           LMDB: hits, misses, reasons, time saved
 *     counters.late/     counts of processes that found that file locked at exit (counters.h)
 *     ledger             each shard's size and oldest use (shard_sizes.h)
 *     claims/            a locked file for each key that is being compiled (claim_file.h)
 *     incoming/          entries that are being written
 *     entry.damaged      the last entry that failed its checksum
 *     00/ ... ff/        one shard for each first byte of a key, while it has entries (shard.h)
 *       index            LMDB: from a key to its size, last use, kind and size on disk
 *       index.damaged    a copy of the last index that failed its checksum
 *       3fa4...          an entry (entry_format.h), named by its key in 32 hexadecimal digits
 *
 * An entry file never changes: it is written in incoming/ and renamed into place. */
#include "common/cache/local/store.h"

#include "common/cache/entry/entry_format.h"
#include "common/cache/local/evict.h"
#include "common/cache/local/incoming.h"
#include "common/cache/local/store_private.h"
#include "common/cache/local/sweep.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    FLUSH_WAIT_MS = 50,
    PUT_EVICTS_MS = 2,
    PASS_EVICTS_MS = 100,
    EXIT_EVICTS_MS = 5000,
    CLOSE_EVICTS_MS = 10 * 60 * 1000,
    ROOM_EVICTS_MS = 1000,
    ROOM_ATTEMPTS = 4,
    PASSES_PER_SWEEP = 16,
    SMALLEST_USEFUL_BYTES = 64 * 1024, /* A small result, with its bookkeeping and their indexes. */
    /* Room for one result's bookkeeping, four shards, the counters and the shard sizes. */
    RESERVED_PAGES = 32
};

/* Another format has another folder, so that versions never touch each other's files. */
static const char FORMAT_FOLDER[] = "/v1";

struct store *store_open(const struct config *config)
{
    struct store *store = calloc(1, sizeof(*store));
    if (!store)
        return NULL;
    store->config = config;
    counters_init(&store->counters);
    buffer_add_string(&store->root, config->store.folder);
    buffer_add_string(&store->root, FORMAT_FOLDER);
    buffer_add(&store->counters_path, buffer_view(&store->root));
    buffer_add_string(&store->counters_path, "/counters");
    if (!store->root.failed && !store->counters_path.failed)
        return store;
    store_close(store);
    return NULL;
}

const char *store_root(const struct store *store)
{
    return buffer_string(&store->root);
}

static uint64_t limit_of(const struct store *store)
{
    return store->config->max_size_bytes ? store->config->max_size_bytes : UINT64_MAX / 2;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    if (store->has_grown)
        evict_pass(store_root(store), limit_of(store), CLOSE_EVICTS_MS);
    buffer_release(&store->root);
    buffer_release(&store->counters_path);
    free(store);
}

/* Users create JITLENS_CACHE_DIR themselves, so we allow it to be root's, or to be writable by the
 * user's own group, as under a umask of 002. Our folder inside it must be strictly private. */
static enum reason check_cache_dir(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return disk_read_failure(errno);
    bool safe = (status.st_uid == geteuid() || status.st_uid == 0) && !(status.st_mode & S_IWOTH) &&
                (!(status.st_mode & S_IWGRP) || status.st_gid == getegid());
    return safe || !S_ISDIR(status.st_mode) ? REASON_NONE : REASON_STORE_UNSAFE;
}

enum reason store_check_folders(struct store *store)
{
    struct stat status;
    enum reason reason = check_cache_dir(store->config->store.folder);
    if (!reason && stat(store_root(store), &status) != 0)
        reason = disk_read_failure(errno);
    else if (!reason && !disk_is_private(&status))
        reason = REASON_STORE_UNSAFE;
    store->trusted = !reason;
    return reason;
}

static enum reason prepare_to_write(struct store *store)
{
    if (!store_may_write(store))
        return REASON_READONLY_MODE;
    enum reason reason = store_check_folders(store);
    if (reason == REASON_NOT_CACHED) {
        if (!file_make_folders(store_root(store)))
            return disk_write_failure(errno);
        reason = store_check_folders(store);
    }
    bool unreachable = reason == REASON_NOT_CACHED || reason == REASON_STORE_UNREADABLE;
    return unreachable ? REASON_STORE_UNWRITABLE : reason;
}

/* Release *shard either way. For reading, one check of the folders is enough, since each file's
 * owner and mode are checked as it is opened. */
static enum reason find_shard(struct store *store, struct digest key, struct shard *shard)
{
    if (!shard_init(shard, store_root(store), key.bytes[0]))
        return REASON_OUT_OF_MEMORY;
    return store->trusted ? REASON_NONE : store_check_folders(store);
}

static enum reason get(struct store *store, struct digest key, bool is_use, struct entry *entry)
{
    *entry = (struct entry){0};
    struct shard shard;
    enum reason reason = find_shard(store, key, &shard);
    if (!reason)
        reason = shard_get(&shard, key, is_use && store_may_write(store), entry);
    shard_release(&shard);
    return reason;
}

enum reason store_get(struct store *store, struct digest key, struct entry *entry)
{
    return get(store, key, true, entry);
}

enum reason store_peek(struct store *store, struct digest key, struct entry *entry)
{
    return get(store, key, false, entry);
}

enum reason store_describe(struct store *store, struct digest key, struct store_details *details)
{
    struct shard shard;
    enum reason reason = find_shard(store, key, &shard);
    if (!reason)
        reason = shard_describe(&shard, key, details);
    shard_release(&shard);
    return reason;
}

bool store_touch(struct store *store, struct digest key)
{
    struct shard shard;
    bool exists = shard_init(&shard, store_root(store), key.bytes[0]) && store->trusted &&
                  shard_touch(&shard, key, store_may_write(store));
    shard_release(&shard);
    return exists;
}

bool store_limit_allows(const struct config *config, uint64_t size_bytes)
{
    return !config->max_size_bytes ||
           size_bytes + RESERVED_PAGES * (uint64_t)getpagesize() <= config->max_size_bytes;
}

/* If a write failed on a full disk, this evicts. True if another attempt is worthwhile. */
static bool made_room(struct store *store, enum reason reason, unsigned attempts,
                      uint64_t size_bytes)
{
    return reason == REASON_STORE_FULL && attempts <= ROOM_ATTEMPTS &&
           evict_for_room(store_root(store), size_bytes, ROOM_EVICTS_MS);
}

enum reason store_make_room(struct store *store, uint64_t size_bytes)
{
    enum reason reason = prepare_to_write(store);
    if (reason || !store_limit_allows(store->config, size_bytes))
        return reason ? reason : REASON_ENTRY_TOO_LARGE;
    uint64_t wanted_bytes = size_bytes + SMALLEST_USEFUL_BYTES;
    unsigned attempts = 0;
    do
        reason = incoming_try(store_root(store), wanted_bytes);
    while (made_room(store, reason, ++attempts, wanted_bytes));
    return reason;
}

enum reason store_check_writable(struct store *store)
{
    return store_make_room(store, 0);
}

static void after_put(struct store *store)
{
    const char *root = store_root(store);
    store->has_grown = true;
    counters_flush(&store->counters, buffer_string(&store->counters_path), 0);
    if (evict_is_due(root, limit_of(store)))
        evict_pass(root, limit_of(store), PUT_EVICTS_MS);
}

static enum reason put_encoded(struct store *store, const struct shard *shard, struct digest key,
                               const struct entry *encoded)
{
    if (!store_limit_allows(store->config, encoded->memory.size))
        return REASON_ENTRY_TOO_LARGE;
    enum reason reason;
    unsigned attempts = 0;
    do
        reason = shard_put(shard, key, encoded);
    while (!shard_is_large_input(encoded) &&
           made_room(store, reason, ++attempts, encoded->memory.size + SMALLEST_USEFUL_BYTES));
    return reason;
}

enum reason store_put(struct store *store, struct digest key, const struct entry *entry)
{
    enum reason reason = prepare_to_write(store);
    if (reason)
        return reason;
    struct shard shard;
    struct entry encoded = {0};
    bool ready =
        shard_init(&shard, store_root(store), key.bytes[0]) && entry_encode(&encoded, entry, key);
    reason = ready ? put_encoded(store, &shard, key, &encoded) : REASON_OUT_OF_MEMORY;
    entry_release(&encoded);
    shard_release(&shard);
    if (!reason)
        after_put(store);
    return reason;
}

static void sweep_any_shard(const char *root, struct store_health *health)
{
    struct shard shard;
    if (shard_init(&shard, root, file_unique_number() % SHARD_COUNT))
        sweep_shard(&shard, 0, health);
    shard_release(&shard);
}

static void evict_if_grown(struct store *store, unsigned budget_ms)
{
    if (!atomic_exchange(&store->has_grown, false))
        return;
    const char *root = store_root(store);
    if (store->passes++ % PASSES_PER_SWEEP == 0) {
        struct store_health health = {0};
        sweep_root(root, &health);
        sweep_any_shard(root, &health);
    }
    if (!evict_pass(root, limit_of(store), budget_ms))
        store->has_grown = true;
}

void store_evict(struct store *store)
{
    evict_if_grown(store, PASS_EVICTS_MS);
}

void store_count(struct store *store, enum store_outcome outcome, uint64_t saved_ns)
{
    static const enum counter counters[] = {[STORE_HIT] = COUNTER_HITS,
                                            [STORE_MISS] = COUNTER_MISSES,
                                            [STORE_BYPASS] = COUNTER_BYPASSES};
    counters_add(&store->counters, counters[outcome], 1);
    counters_add(&store->counters, COUNTER_SAVED_NS, saved_ns);
}

void store_count_reason(struct store *store, enum reason reason)
{
    if (reason)
        counters_add(&store->counters, COUNTER_REASONS + reason, 1);
}

void store_flush(struct store *store)
{
    const char *path = buffer_string(&store->counters_path);
    if (counters_are_pending(&store->counters) && prepare_to_write(store) == REASON_NONE) {
        enum reason reason = counters_flush(&store->counters, path, FLUSH_WAIT_MS);
        if (reason == REASON_STORE_BUSY)
            counters_leave_behind(&store->counters, path);
    }
    evict_if_grown(store, EXIT_EVICTS_MS);
}
