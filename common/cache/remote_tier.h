/* The remote as a tier of the cache: it signs and checks entries, and backs off from a remote that
 * is broken or slow. common/remote moves the bytes. Safe among threads and across fork. */
#pragma once

#include "common/cache/entry/signed_entry.h"
#include "common/remote/backend.h"

#include <stdatomic.h>

/* During a pause no request is sent, and calls give the reason for the pause. */
struct remote_pause {
    _Atomic uint64_t until_ns;
    _Atomic enum reason reason;
};

/* Set `config` and zero the rest. */
struct remote {
    const struct config *config;
    struct buffer *detail;     /* Or NULL. See struct remote_request; only for a single thread. */
    bool retries;              /* A busy or unreachable server is asked up to three times. */
    uint64_t extra_timeout_ns; /* Added to JITLENS_REMOTE_TIMEOUT. */
    struct remote_pause broken, slow;
    _Atomic int64_t gain_ns; /* The time that it has saved, less the time that it has cost. */
};

/* Returns the time that this thread has spent on requests since it last called this. If the remote
 * has cost clearly more than it saved, starts a pause with REASON_REMOTE_SLOW. Call it between
 * compiles, so that a pause does not fall between the entries of one result. */
uint64_t remote_review(struct remote *remote);

/* Adds to the balance that remote_review judges. A loss is negative. */
void remote_add_gain(struct remote *remote, int64_t gain_ns);

/* Lets the next request be sent, though the remote was broken a moment ago. */
void remote_end_pause(struct remote *remote);

bool remote_is_writable(const struct config *config);

/* Like store_get. */
enum reason remote_get(struct remote *remote, struct digest key, const struct mac_key *mac_key,
                       struct entry *entry);

/* A thread remembers for a moment that a key was absent. After this, its next get really asks. */
void remote_forget_absence(struct digest key);

enum reason remote_put(struct remote *remote, struct digest key, const struct mac_key *mac_key,
                       const struct entry *entry);

/* Takes or renews the right to compile `key`, for JITLENS_CLAIM_TIMEOUT. Whoever has the same
 * `token` is the same holder. */
enum lease_state remote_lease(struct remote *remote, struct digest key, struct digest token);

/* Tries even during a pause, and ends the pause on success, so that a short outage loses neither
 * the lease nor the result. It may time out repeatedly, so call it on our own thread. */
void remote_renew_lease(struct remote *remote, struct digest key, struct digest token);
void remote_end_lease(struct remote *remote, struct digest key, struct digest token);
