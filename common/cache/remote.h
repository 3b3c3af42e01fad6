/* The remote tier: a shared folder or a Redis server. Safe among threads and across fork. It keeps
 * no descriptor between calls, and each call ends within a deadline. */
#pragma once

#include "common/cache/parcel.h"

#include <stdatomic.h>

/* After a failure the remote is left alone for a while, and calls repeat the reason. */
struct remote_pause {
    _Atomic uint64_t until_ns;
    _Atomic enum reason reason;
};

/* Set `config` and zero the rest. */
struct remote {
    const struct config *config;
    struct remote_pause all, writes;
};

bool remote_is_writable(const struct config *config);

/* Like store_get. */
enum reason remote_get(struct remote *remote, struct digest key, const struct mac_key *mac_key,
                       struct entry *entry);

enum reason remote_put(struct remote *remote, struct digest key, const struct mac_key *mac_key,
                       const struct entry *entry);

enum lease_state {
    LEASE_UNAVAILABLE, /* This remote has none, or failed. */
    LEASE_HELD,
    LEASE_TAKEN,   /* By someone else. */
    LEASE_FINISHED /* Its holder ended it a moment ago. */
};

/* Takes or renews the right to compile `key`, for JITLENS_CLAIM_TIMEOUT. Whoever has the same
 * `token` is the same holder. */
enum lease_state remote_lease(struct remote *remote, struct digest key, struct digest token);

/* Goes on trying during a pause, and ends the pause if it succeeds: one hiccup must cost neither
 * the lease nor the result. So it is not for a thread of the host's. */
void remote_renew_lease(struct remote *remote, struct digest key, struct digest token);
void remote_end_lease(struct remote *remote, struct digest key, struct digest token);
