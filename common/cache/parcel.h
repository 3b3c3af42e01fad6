/* An entry as it travels in a seed or to the remote: its encoding (entry_format.h), then its MAC,
 * which is zeros where no key file is set. */
#pragma once

#include "common/base/digest.h"
#include "common/cache/entry.h"
#include "common/cache/mac.h"

/* Appends to *out. False when memory runs out. */
bool parcel_pack(const struct entry *entry, struct digest key, const struct mac_key *mac_key,
                 struct buffer *out);

/* On success *entry is intact, is the one for `key`, has passed the MAC, and is the caller's to
 * release. Else it is zeroed; damage gives REASON_CORRUPT_ENTRY. */
enum reason parcel_unpack(struct view parcel, struct digest key, const struct mac_key *mac_key,
                          struct entry *entry);

/* Where a parcel lies in an open file. */
struct parcel_place {
    int fd;
    uint64_t offset;
    uint64_t size_bytes;
};

/* Like parcel_unpack. A file that cannot be read gives REASON_STORE_UNREADABLE. */
enum reason parcel_read(struct parcel_place place, struct digest key, const struct mac_key *mac_key,
                        struct entry *entry);
