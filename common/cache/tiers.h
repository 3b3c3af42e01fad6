/* The one place that knows where entries are, and in which order to look: the local store, the
 * seeds, the remote. Safe among threads and across fork. docs/sharing.md describes the tiers. */
#pragma once

#include "common/cache/local/store.h"
#include "common/cache/remote_tier.h"

enum tier {
    TIER_LOCAL,
    TIER_SEED,
    TIER_REMOTE,
    TIER_NVIDIA /* The driver's own cache, for PTX alone: see nvidia_result.h. */
};

const char *tier_name(enum tier tier);

struct tiers;

/* Touches no file. Borrows both. NULL when memory runs out. */
struct tiers *tiers_open(const struct config *config, struct store *store);
void tiers_close(struct tiers *tiers);

const struct config *tiers_config(const struct tiers *tiers);
struct store *tiers_store(const struct tiers *tiers);

/* NULL if no remote is set, or the MAC key cannot be loaded. */
struct remote *tiers_remote(struct tiers *tiers);

/* As remote_review. Unlike tiers_remote it reads no file, so a local hit may call it. */
uint64_t tiers_review_remote(struct tiers *tiers);

/* Whether entries of this kind may be copied to other machines, through a seed or the remote. */
bool tiers_kind_travels(const char *kind);

/* Fetches the first intact entry, like store_get. One from the remote is copied to the local store.
 * On failure, returns the first fault, or REASON_NOT_CACHED if none. `tier` may be NULL. */
enum reason tiers_get(struct tiers *tiers, struct digest key, struct entry *entry, enum tier *tier);

/* Writes the entry to the local store and returns how that went. If its kind may be shared, also
 * writes it to the remote, and puts how that went in *remote_fault, which may be NULL. */
enum reason tiers_put(struct tiers *tiers, struct digest key, const struct entry *entry,
                      enum reason *remote_fault);

/* Puts an entry of another tier into a writable remote that lacks it. */
enum reason tiers_share(struct tiers *tiers, struct digest key, const struct entry *entry);

/* Some entries, such as manifests, are lists, and each tier's copy may have other items. So a
 * reader visits every copy with tiers_next, and a writer adds to each copy with tiers_merge. */

/* Zero it before the first step. */
struct tiers_walk {
    size_t next_place;
    enum tier tier;      /* Of the entry that was just returned. */
    enum reason failure; /* The first so far, other than REASON_NOT_CACHED. */
};

/* Fetches the next copy, for the caller to release, and stores nothing. False after the last. */
bool tiers_next(struct tiers *tiers, struct digest key, struct tiers_walk *walk,
                struct entry *entry);

/* One step of such a walk, for a caller that must know each place's fault. Places are numbered: the
 * local store is 0, then each seed, then the remote. False after that. */
bool tiers_ask_place(struct tiers *tiers, size_t place, struct digest key, struct entry *entry,
                     enum tier *tier, enum reason *reason);

/* Builds *merged, which owns its memory, from `old`, which is zeroed if `tier` has no copy. It
 * leaves *merged zeroed if `old` needs no change. False when memory runs out. */
typedef bool tiers_merger(void *context, enum tier tier, const struct entry *old,
                          struct entry *merged);

/* Reads, merges and writes the entry in each writable tier up to `last`, and returns how that went
 * in the local store. Of two merges at once, one may be lost, which only costs a later miss. */
enum reason tiers_merge(struct tiers *tiers, struct digest key, enum tier last, tiers_merger *merge,
                        void *context);
