/* An entry as bytes, in a file and in memory alike. Integers are little-endian.
 *
 *   "JITLENSE"
 *   checksum       XXH3-128 of everything after it
 *   version        32 bits
 *   part count     32 bits
 *   file size      64 bits
 *   key            16 bytes
 *   compile_ns     64 bits
 *   kind, compiler, label
 *   each part      its name, its size in 64 bits, zeros up to a multiple of 64, its bytes, a NUL
 *
 * A text is its size in 64 bits, then its bytes; both include a closing NUL. */
#pragma once

#include "common/base/digest.h"
#include "common/base/reason.h"
#include "common/cache/entry/entry.h"

/* Makes *encoded an owning copy of `entry`, with these bytes in `memory`. False on failure. */
bool entry_encode(struct entry *encoded, const struct entry *entry, struct digest key);

/* Fills *entry from its `memory`. False unless that is an intact entry for `key`. */
bool entry_decode(struct entry *entry, struct digest key);

/* Allocates, reads and decodes `size_bytes` at `offset` of a file. Fails, with *entry empty, with
 * REASON_OUT_OF_MEMORY, _STORE_UNREADABLE or _CORRUPT_ENTRY. */
enum reason entry_read(struct entry *entry, struct digest key, int fd, uint64_t offset,
                       size_t size_bytes);

enum {
    ENTRY_HEAD_BYTES = 512
};

/* Parses all but the parts from the start of a file, and verifies no checksum. The result is zeroed
 * unless `head` begins an entry of that size for `key`. A text that `head` cuts short is NULL;
 * ENTRY_HEAD_BYTES is enough for the kind. */
struct entry entry_peek(struct view head, uint64_t file_bytes, struct digest key);
