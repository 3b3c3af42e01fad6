/* One compile for each key: on this machine by a lock, and across machines by the remote's lease.
 * A claim is advice. Whatever goes wrong with it, the caller compiles for itself. */
#pragma once

#include "common/cache/claim_file.h"
#include "common/cache/tiers.h"

#include <pthread.h>
#include <semaphore.h>

/* Set `tiers` and `key`, and zero the rest. It must not move while it is held. */
struct claim {
    struct tiers *tiers;
    struct digest key;
    uint64_t grace_ns; /* Optional: how long another process gets to claim the key first. */

    uint64_t waited_ns;
    bool holder_was_silent;

    bool is_open;
    struct claim_file file;
    _Atomic bool has_lease;
    bool has_heartbeat;
    pthread_t heartbeat;
    sem_t stop;
};

/* Waits for as long as another holder lives. Afterwards look the key up again, compile and store if
 * that fails, and call claim_release. */
void claim_take(struct claim *claim);

/* Safe on a claim that is zeroed, or was released. */
void claim_release(struct claim *claim);

/* This compile's share of `cores`, beside the other holders that run on them. */
unsigned claim_share_of(struct tiers *tiers, unsigned cores);
