/* A snapshot's index differs from tier to tier, and no copy may hide another: they are merged. */
#pragma once

#include "common/cache/tiers.h"
#include "tools/snapshot/format.h"

/* What the tiers had. */
struct index_copies {
    unsigned tiers;              /* A bit for each that has a copy. */
    struct digest local, remote; /* As copies_version gives them; zero for no copy. */
    enum reason failure;         /* The first, other than that a tier has no copy. */
    enum reason remote_failure;  /* The remote may have a copy that could not be fetched. */
};

static inline unsigned tier_bit(enum tier tier)
{
    return 1U << tier;
}

/* Merges every tier's copy into a zeroed *index. */
struct index_copies copies_load(struct tiers *tiers, struct digest key,
                                struct snapshot_index *index);

/* Keeps the files' times of use in the store, for copies_load to apply. It is for a snapshot that
 * only seeds have: without the times, a seed that is exported later would drop files in use. */
void copies_note_use(struct tiers *tiers, struct digest key, struct file_list files);

/* Tells one copy of an index from another. */
struct digest copies_version(const struct entry *entry);

/* The version that the remote has now, or zero. */
struct digest copies_remote_version(struct tiers *tiers, struct digest key);

/* Sees to it that the local store has a pack. Gives REASON_NOT_CACHED if no tier has it intact. */
enum reason copies_fetch_pack(struct tiers *tiers, const struct pack *pack);

/* For `cache import`: merges a seed's copy into the local one. */
enum reason copies_import(struct tiers *tiers, struct digest key, const struct entry *entry);

/* For `cache export`: replaces *entry, a copy of an index, by the merge of all tiers' copies.
 * Gives the reason if the remote's copy was out of reach, and so is not in it. */
enum reason copies_export(struct tiers *tiers, struct digest key, struct entry *entry);

/* Adds the index's key, and the keys of its packs, to a table whose rows are keys. */
void copies_list_keys(struct tiers *tiers, struct digest key, struct keyed_rows *keys);
