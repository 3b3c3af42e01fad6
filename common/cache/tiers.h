/* The one place that knows where entries are, and in which order to look: the local store, the
 * seeds, the remote. Safe among threads and across fork. docs/sharing.md describes the tiers. */
#pragma once

#include "common/cache/remote.h"
#include "common/cache/store.h"

enum tier {
    TIER_LOCAL,
    TIER_SEED,
    TIER_REMOTE
};

const char *tier_name(enum tier tier);

struct tiers;

/* Touches no file. Borrows both. NULL when memory runs out. */
struct tiers *tiers_open(const struct config *config, struct store *store);
void tiers_close(struct tiers *tiers);

const struct config *tiers_config(const struct tiers *tiers);
struct store *tiers_store(const struct tiers *tiers);

/* NULL when there is none, or it may not be used. */
struct remote *tiers_remote(struct tiers *tiers);

/* Whether entries of this kind mean anything elsewhere, and hold nothing that must stay here. */
bool tiers_kind_travels(const char *kind);

/* The first intact entry, as store_get gives it; one from the remote is copied to the local store.
 * On failure the reason is the first that is not REASON_NOT_CACHED. `tier` may be NULL. */
enum reason tiers_get(struct tiers *tiers, struct digest key, struct entry *entry, enum tier *tier);

/* Adds or replaces the entry in the local store, whose answer is the result, and in the remote if
 * its kind travels. *sharing, unless NULL, tells why that failed, or is REASON_NONE. */
enum reason tiers_put(struct tiers *tiers, struct digest key, const struct entry *entry,
                      enum reason *sharing);

/* Puts an entry of another tier into a writable remote that lacks it. */
enum reason tiers_share(struct tiers *tiers, struct digest key, const struct entry *entry);

/* An entry that is a list, such as a manifest, differs from place to place, and no copy may hide
 * another. It is read by a walk, and written by a merge. */

/* Zero it before the first step. */
struct tiers_walk {
    size_t next_place;
    enum tier tier;      /* Of the entry that was just given. */
    enum reason failure; /* The first so far, other than REASON_NOT_CACHED. */
};

/* Gives the next place's copy, which the caller releases, and copies nothing. False at the end. */
bool tiers_next(struct tiers *tiers, struct digest key, struct tiers_walk *walk,
                struct entry *entry);

/* Makes an owning *merged for `tier` out of `old`, which is zeroed if that tier has none. It leaves
 * *merged zeroed if `old` will do. False when memory runs out. */
typedef bool tiers_merger(void *context, enum tier tier, const struct entry *old,
                          struct entry *merged);

/* Reads, merges and writes in each writable tier up to `last`, and gives the local store's answer.
 * There is no lock: of two merges at one moment one may be lost, which costs a later miss. */
enum reason tiers_merge(struct tiers *tiers, struct digest key, enum tier last, tiers_merger *merge,
                        void *context);
