/* Getting and putting entries. docs/store.md describes the layout. */
#include "common/cache/store.h"

#include "common/base/clock.h"
#include "common/cache/entry_format.h"
#include "common/cache/evict.h"
#include "common/cache/store_private.h"
#include "common/cache/sweep.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    FLUSH_WAIT_MS = 250,
    PUT_EVICTS_MS = 2,
    PASS_EVICTS_MS = 100,
    CLOSE_EVICTS_MS = 10 * 60 * 1000,
    OVERSHOOT_SHARE = 8, /* A put evicts only when the limit is passed by this fraction. */
    PASSES_PER_SWEEP = 16,
    SMALLEST_USEFUL_BYTES = 64 * 1024 /* An index needs about this much room to change. */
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

/* Users make this folder themselves, so it may be root's, or, under a umask of 002, writable by
 * their own group. The folder inside it gets no such allowance. */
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

static enum reason get(struct store *store, struct digest key, bool is_use, struct entry *entry)
{
    *entry = (struct entry){0};
    /* Once is enough for reading: each file's owner and mode are checked as it is opened. */
    enum reason reason = store->trusted ? REASON_NONE : store_check_folders(store);
    if (reason)
        return reason;
    struct shard shard;
    reason = shard_init(&shard, store_root(store), key.bytes[0])
                 ? shard_get(&shard, key, is_use && store_may_write(store), entry)
                 : REASON_OUT_OF_MEMORY;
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
    enum reason reason = store->trusted ? REASON_NONE : store_check_folders(store);
    if (reason)
        return reason;
    struct shard shard;
    reason = shard_init(&shard, store_root(store), key.bytes[0])
                 ? shard_describe(&shard, key, details)
                 : REASON_OUT_OF_MEMORY;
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

static bool is_full(const char *path)
{
    struct statvfs disk;
    if (statvfs(path, &disk) != 0)
        return false;
    uint64_t blocks = geteuid() == 0 ? disk.f_bfree : disk.f_bavail;
    /* A filesystem without a limit reports a total of zero. */
    return (disk.f_blocks > 0 && blocks * disk.f_frsize < SMALLEST_USEFUL_BYTES) ||
           (disk.f_files > 0 && disk.f_ffree == 0);
}

enum reason store_check_writable(struct store *store)
{
    const char *root = store_root(store);
    enum reason reason = prepare_to_write(store);
    if (reason)
        return reason;
    if (faccessat(AT_FDCWD, root, W_OK | X_OK, AT_EACCESS) != 0)
        return disk_write_failure(errno);
    if (!file_size_allowed(SMALLEST_USEFUL_BYTES))
        return REASON_FILE_SIZE_LIMIT;
    return is_full(root) ? REASON_STORE_FULL : REASON_NONE;
}

static void after_put(struct store *store)
{
    const char *root = store_root(store);
    store->has_grown = true;
    counters_flush(&store->counters, buffer_string(&store->counters_path), 0);
    if (evict_is_due(root, limit_of(store) + limit_of(store) / OVERSHOOT_SHARE))
        evict_pass(root, limit_of(store), PUT_EVICTS_MS);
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
    if (!ready)
        reason = REASON_OUT_OF_MEMORY;
    else if (encoded.memory.size > limit_of(store))
        reason = REASON_ENTRY_TOO_LARGE;
    else
        reason = shard_put(&shard, key, &encoded);
    entry_release(&encoded);
    shard_release(&shard);
    if (!reason)
        after_put(store);
    return reason;
}

static void sweep_any_shard(const char *root, struct store_health *health)
{
    uint64_t now_ns = clock_monotonic_ns();
    struct shard shard;
    if (shard_init(&shard, root, digest_of(view_of(&now_ns, sizeof(now_ns))).bytes[0]))
        sweep_shard(&shard, 0, health);
    shard_release(&shard);
}

void store_evict(struct store *store)
{
    if (!atomic_exchange(&store->has_grown, false))
        return;
    const char *root = store_root(store);
    if (store->passes++ % PASSES_PER_SWEEP == 0) {
        struct store_health health = {0};
        sweep_root(root, &health);
        sweep_any_shard(root, &health);
    }
    if (!evict_pass(root, limit_of(store), PASS_EVICTS_MS))
        store->has_grown = true;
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
    if (counters_are_pending(&store->counters) && prepare_to_write(store) == REASON_NONE)
        counters_flush(&store->counters, buffer_string(&store->counters_path), FLUSH_WAIT_MS);
    store_evict(store);
}
