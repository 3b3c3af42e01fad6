/* A claim is a lock on a key, so that only one thread or process compiles it: a lock file on this
 * machine, and a lease on the remote. If anything goes wrong with a claim, the caller compiles. */
#pragma once

#include "common/cache/local/claim_file.h"
#include "common/cache/tiers.h"

#include <pthread.h>
#include <semaphore.h>

/* Set `tiers` and `key`, and zero the rest. It must not move while it is held. */
struct claim {
    struct tiers *tiers;
    struct digest key;
    uint64_t grace_ns; /* Optional: how long another process gets to claim the key first. */
    bool holder_forks; /* Optional: the holder forks next, and then calls claim_keep_alive. */

    uint64_t waited_ns;
    bool holder_was_silent;

    bool is_open;
    struct claim_file file;
    _Atomic bool has_lease;
    bool has_heartbeat;
    pthread_t heartbeat;
    clockid_t holder_cpu_clock;
    sem_t has_begun, stop;
};

/* Waits for as long as the claim's holder is working. Afterwards, on the same thread, look the key
 * up again, compile and store on a miss, and call claim_release. Near the limit on descriptors it
 * takes no claim. Near the limit on threads it takes one, but starts no heartbeat. */
void claim_take(struct claim *claim);

/* Starts the heartbeat of a held claim that has none. It is put off until after a fork, because
 * once a process has had a thread, glibc locks its streams for every character, in children too.
 * That costs cicc 5% of its time. */
void claim_keep_alive(struct claim *claim);

/* For work that each process of this machine must do itself, one after another. It waits until this
 * process is the holder, or the holder goes silent, and takes no lease. */
void claim_take_turn(struct claim *claim);

/* Safe on a claim that is zeroed, or was released. */
void claim_release(struct claim *claim);

/* Divides `cores` evenly among the claim holders that run on them, and returns one share. */
unsigned claim_share_of(struct tiers *tiers, unsigned cores);
