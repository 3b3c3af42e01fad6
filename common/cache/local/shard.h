/* One of the store's 256 folders: the entry files whose keys share a first byte, and their index.
 *
 * The index maps a key to: the file's size and its last use in microseconds since 1970, 64 bits
 * each; the kind with a closing NUL; and optionally its size on disk, in 64 bits. Readers ignore
 * anything further. A lost or damaged index is rebuilt from the files. A file is added only under
 * the index's lock. It may be removed without it, since a full disk may have no room for the index.
 *
 * A hit only sets the file's modification time. Eviction copies that time into the index. */
#pragma once

#include "common/cache/local/lmdb_file.h"
#include "common/cache/local/store.h"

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

/* Whether this is a compile's input, kept for replay, that is large enough to push its own result
 * out of a small store. Such an input is evicted before results, and evicts nothing itself. */
bool shard_is_large_input(const struct entry *encoded);

/* `encoded` comes from entry_encode. */
enum reason shard_put(const struct shard *shard, struct digest key, const struct entry *encoded);

/* Drops an entry that is gone, or sets a damaged one aside, unless it was replaced since. */
enum reason shard_forget(const struct shard *shard, struct digest key, unsigned wait_ms);

/* Removes an entry's file, and adds it to *removed. The caller then mends the index. */
enum reason shard_remove(const struct shard *shard, const struct store_record *record,
                         struct store_usage *removed);

/* Removes the shard's entries and index, and adds the entries to *removed. It needs no free block
 * or inode, and does not update the shard's recorded size. */
enum reason shard_clear(const struct shard *shard, struct store_usage *removed);
