/* Proof that an entry from a seed or the remote was written by someone who has the key file:
 * libsodium's HMAC-SHA-512-256 of the whole encoded entry, which names its own cache key. */
#pragma once

#include "common/base/config.h"
#include "common/base/reason.h"

enum {
    MAC_BYTES = 32,
    MAC_SHORTEST_KEY_BYTES = 16
};

struct mac {
    uint8_t bytes[MAC_BYTES];
};

struct mac_key {
    bool is_set;
    uint8_t bytes[32];
};

/* Reads JITLENS_KEY_FILE. With none configured it succeeds, and the key is not set. After a failure
 * nothing may be read from or written to a seed or the remote. */
enum reason mac_key_load(const struct config *config, struct mac_key *key);

/* Zeros under a key that is not set. */
struct mac mac_of(const struct mac_key *key, struct view encoded);

/* REASON_NONE or REASON_MAC_MISMATCH. A key that is not set accepts everything. Check a private
 * copy of the entry, so that it cannot change afterwards. */
enum reason mac_check(const struct mac_key *key, struct view encoded, struct view claimed);
