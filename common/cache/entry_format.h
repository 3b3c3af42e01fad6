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
#include "common/cache/entry.h"

/* Gives a zeroed *entry `size_bytes` of aligned memory, for the caller to fill. NULL on failure. */
uint8_t *entry_allocate(struct entry *entry, size_t size_bytes);

/* Makes *encoded an owning copy of `entry` whose `memory` is the file. False without memory. */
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

/* The kind, unverified, from a file's first ENTRY_HEAD_BYTES. NULL unless they begin an entry of
 * that size for `key`. */
const char *entry_peek_kind(struct view head, uint64_t file_bytes, struct digest key);

/* The same for all but the parts. A text that `head` does not hold in full is NULL. */
struct entry entry_peek(struct view head, uint64_t file_bytes, struct digest key);
