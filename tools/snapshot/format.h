/* The two kinds of entry that make up a snapshot. Each has one part, compressed by zstd. The keys
 * carry the format's version, and integers are little-endian.
 *
 * A pack holds its chunks, one after another. Its key is made from their ids.
 *
 * An index has the snapshot's name as its label and the architecture as its compiler, and holds:
 *
 *   pack count   32 bits
 *   each pack    stored size and chunk count in 32 bits each; each chunk's id, and size in 32 bits
 *   file count   32 bits
 *   each file    cache, folder, name and link target, each ended by a NUL; its mode and its
 *                folder's in 32 bits each; its size and three times in 64 bits each; its digest */
#pragma once

#include "common/base/reason.h"
#include "common/cache/entry/entry.h"
#include "tools/snapshot/index.h"

#define SNAPSHOT_KIND "snapshot"
#define SNAPSHOT_PACK_KIND "snapshot-pack"

/* What a snapshot is known by. The processor's architecture also enters its key. */
struct snapshot_id {
    const char *name;
    const char *arch; /* Such as "sm_90", "sm_80+sm_90" or "cpu". */
};

struct digest format_index_key(struct snapshot_id id);

/* Makes an owning *entry. Equal indexes give equal bytes. */
void format_encode_index(const struct snapshot_index *index, struct snapshot_id id,
                         struct entry *entry);

/* Fills a zeroed *index, and refuses any path or link that would lead out of its cache. A failure
 * leaves it zeroed. */
enum reason format_decode_index(const struct entry *entry, struct snapshot_index *index);

/* Makes an owning *entry of the chunks that *pack lists, and sets the pack's key and sizes. */
void format_encode_pack(struct pack *pack, struct view chunks, const char *label,
                        struct entry *entry);

/* Replaces the content of *chunks. Safe among threads. */
enum reason format_decode_pack(const struct entry *entry, const struct pack *pack,
                               struct buffer *chunks);
