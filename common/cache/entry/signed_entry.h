/* An entry as it travels in a seed or to the remote: its encoding (entry_format.h), then a 32-byte
 * MAC, which proves that the writer had the key file. The MAC is HMAC-SHA-512-256 of the encoding,
 * which includes the cache key. Without a key file it is zeros, and is not checked. */
#pragma once

#include "common/base/digest.h"
#include "common/base/file.h"
#include "common/base/reason.h"
#include "common/cache/entry/entry.h"
#include "common/config/config.h"

enum {
    SIGNED_ENTRY_MAC_BYTES = 32
};

struct mac_key {
    bool is_set;
    uint8_t bytes[32];
};

/* Reads JITLENS_KEY_FILE. With none configured it succeeds, and the key is not set. After a failure
 * nothing may be read from or written to a seed or the remote. */
enum reason mac_key_load(const struct config *config, struct mac_key *key);

/* Appends to *out. False when memory runs out. */
bool signed_entry_pack(const struct entry *entry, struct digest key, const struct mac_key *mac_key,
                       struct buffer *out);

/* On success *entry is intact, is the one for `key`, has passed the MAC, and is the caller's to
 * release. Else it is zeroed; damage gives REASON_CORRUPT_ENTRY. */
enum reason signed_entry_unpack(struct view signed_entry, struct digest key,
                                const struct mac_key *mac_key, struct entry *entry);

/* Like signed_entry_unpack. A file that cannot be read gives REASON_STORE_UNREADABLE. */
enum reason signed_entry_read(struct file_range range, struct digest key,
                              const struct mac_key *mac_key, struct entry *entry);
