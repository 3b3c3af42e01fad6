/* One of the store's 256 folders: the entry files whose keys share a first byte, and their index.
 *
 * The index maps a key to the file's size and a use in microseconds since 1970, 64 bits each, and
 * then the kind with a closing NUL. Readers ignore what follows that. The files are the truth: an
 * index that is lost or damaged is rebuilt from them. They come and go only under its lock.
 *
 * A hit only sets the file's modification time. Eviction carries that into the index. */
#pragma once

#include "common/cache/store.h"
#include "common/cache/table.h"

enum {
    SHARD_COUNT = 256,
    SHARD_WRITE_WAIT_MS = 1000
};

struct shard {
    const char *root;
    unsigned number;
    struct buffer folder;
    struct buffer index;
};

/* Touches no file, and borrows `root`. False without memory. Release it either way. */
bool shard_init(struct shard *shard, const char *root, unsigned number);
void shard_release(struct shard *shard);

/* The caller checks and releases it. */
struct buffer shard_entry_path(const struct shard *shard, struct digest key);

/* Like store_get. With `may_write` it also notes the use, and mends what it found damaged. */
enum reason shard_get(const struct shard *shard, struct digest key, bool may_write,
                      struct entry *entry);

/* Like store_touch. */
bool shard_touch(const struct shard *shard, struct digest key, bool may_write);

/* Reads and verifies the entry's file, whatever the index says. */
enum reason shard_read(const struct shard *shard, struct digest key, struct entry *entry);

/* Like store_describe. */
enum reason shard_describe(const struct shard *shard, struct digest key,
                           struct store_details *details);

/* `encoded` comes from entry_encode. */
enum reason shard_put(const struct shard *shard, struct digest key, const struct entry *encoded);

/* Drops an entry that is gone, or sets a damaged one aside, unless it was replaced since. */
enum reason shard_forget(const struct shard *shard, struct digest key, unsigned wait_ms);

/* Within a change of the index: removes an entry and its record, and adds it to *removed. */
enum reason shard_remove(const struct shard *shard, struct table *table,
                         const struct store_record *record, struct store_usage *removed);

/* Removes the store's own files, and adds the entries among them to *removed. */
enum reason shard_clear(const struct shard *shard, struct store_usage *removed);
