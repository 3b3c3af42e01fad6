#include "common/cache/tiers.h"

#include "common/base/array.h"
#include "common/cache/seed/seed.h"
#include "common/cache/seed/seed_paths.h"

#include <stdatomic.h>
#include <stdlib.h>

/* What seeds and the remote need. It is loaded when the local store first lacks an entry. */
struct sharing {
    enum reason failure;
    struct mac_key mac_key;
    struct seed_paths seeds;
};

struct tiers {
    const struct config *config;
    struct store *store;
    struct remote remote;
    struct sharing *_Atomic sharing;
};

const char *tier_name(enum tier tier)
{
    static const char *const names[] = {[TIER_LOCAL] = "local",
                                        [TIER_SEED] = "seed",
                                        [TIER_REMOTE] = "remote",
                                        [TIER_NVIDIA] = "nvidia"};
    return names[tier];
}

struct tiers *tiers_open(const struct config *config, struct store *store)
{
    struct tiers *tiers = calloc(1, sizeof(*tiers));
    if (!tiers)
        return NULL;
    tiers->config = config;
    tiers->store = store;
    tiers->remote.config = config;
    return tiers;
}

static void free_sharing(struct sharing *sharing)
{
    if (!sharing)
        return;
    seed_paths_release(&sharing->seeds);
    free(sharing);
}

/* It takes no lock, which a fork could leave held. If threads race, the first result is kept. */
static const struct sharing *sharing_of(struct tiers *tiers)
{
    static const struct sharing none;
    static const struct sharing out_of_memory = {.failure = REASON_OUT_OF_MEMORY};
    const struct config *config = tiers->config;
    struct sharing *known = tiers->sharing;
    if (known || (!config->seeds && !remote_address_is_set(&config->remote)))
        return known ? known : &none;
    struct sharing *made = calloc(1, sizeof(*made));
    if (!made || (config->seeds && !seed_paths_find(&made->seeds, config->seeds))) {
        free_sharing(made);
        return &out_of_memory;
    }
    made->failure = mac_key_load(config, &made->mac_key);
    if (atomic_compare_exchange_strong(&tiers->sharing, &known, made))
        return made;
    free_sharing(made);
    return known;
}

void tiers_close(struct tiers *tiers)
{
    if (tiers)
        free_sharing(tiers->sharing);
    free(tiers);
}

const struct config *tiers_config(const struct tiers *tiers)
{
    return tiers->config;
}

struct store *tiers_store(const struct tiers *tiers)
{
    return tiers->store;
}

struct remote *tiers_remote(struct tiers *tiers)
{
    bool is_usable = remote_address_is_set(&tiers->config->remote) && !sharing_of(tiers)->failure;
    return is_usable ? &tiers->remote : NULL;
}

uint64_t tiers_review_remote(struct tiers *tiers)
{
    return remote_review(&tiers->remote);
}

bool tiers_kind_travels(const char *kind)
{
    static const char *const travelling[] = {"manifest", "link-step", "alias"};
    if (!store_kind_is_aux(kind))
        return true;
    for (size_t i = 0; i < ARRAY_COUNT(travelling); i++)
        if (strcmp(kind + strlen(STORE_AUX_PREFIX), travelling[i]) == 0)
            return true;
    return false;
}

static enum reason ask_seed(const char *path, const struct mac_key *mac_key, struct digest key,
                            struct entry *entry)
{
    struct seed seed;
    struct seed_slot slot;
    enum reason reason = seed_open(&seed, path);
    if (!reason)
        reason = seed_find(&seed, key, &slot);
    if (!reason)
        reason = seed_read(&seed, &slot, mac_key, entry);
    seed_close(&seed);
    return reason;
}

bool tiers_ask_place(struct tiers *tiers, size_t place, struct digest key, struct entry *entry,
                     enum tier *tier, enum reason *reason)
{
    if (place == 0) {
        *tier = TIER_LOCAL;
        *reason = store_get(tiers->store, key, entry);
        return true;
    }
    const struct sharing *sharing = sharing_of(tiers);
    if (sharing->failure) {
        *reason = sharing->failure;
        return place == 1;
    }
    if (place <= sharing->seeds.count) {
        *tier = TIER_SEED;
        *reason = ask_seed(sharing->seeds.items[place - 1], &sharing->mac_key, key, entry);
        return true;
    }
    if (place > sharing->seeds.count + 1 || !tiers_remote(tiers))
        return false;
    *tier = TIER_REMOTE;
    *reason = remote_get(&tiers->remote, key, &sharing->mac_key, entry);
    return true;
}

bool tiers_next(struct tiers *tiers, struct digest key, struct tiers_walk *walk,
                struct entry *entry)
{
    *entry = (struct entry){0};
    enum reason reason;
    while (tiers_ask_place(tiers, walk->next_place++, key, entry, &walk->tier, &reason)) {
        if (!reason)
            return true;
        if (!walk->failure && reason != REASON_NOT_CACHED)
            walk->failure = reason;
    }
    return false;
}

enum reason tiers_get(struct tiers *tiers, struct digest key, struct entry *entry, enum tier *tier)
{
    struct tiers_walk walk = {0};
    if (!tiers_next(tiers, key, &walk, entry))
        return walk.failure ? walk.failure : REASON_NOT_CACHED;
    if (walk.tier == TIER_REMOTE)
        store_put(tiers->store, key, entry);
    if (tier)
        *tier = walk.tier;
    return REASON_NONE;
}

static bool writes_remote(struct tiers *tiers)
{
    return remote_is_writable(tiers->remote.config) && tiers_remote(tiers);
}

static enum reason put_in(struct tiers *tiers, enum tier tier, struct digest key,
                          const struct entry *entry)
{
    return tier == TIER_LOCAL ? store_put(tiers->store, key, entry)
                              : remote_put(&tiers->remote, key, &sharing_of(tiers)->mac_key, entry);
}

enum reason tiers_put(struct tiers *tiers, struct digest key, const struct entry *entry,
                      enum reason *remote_fault)
{
    enum reason local = put_in(tiers, TIER_LOCAL, key, entry);
    enum reason remote = tiers_kind_travels(entry->kind) && writes_remote(tiers)
                             ? put_in(tiers, TIER_REMOTE, key, entry)
                             : REASON_NONE;
    if (remote_fault)
        *remote_fault = remote;
    return local;
}

enum reason tiers_share(struct tiers *tiers, struct digest key, const struct entry *entry)
{
    struct entry shared = {0};
    bool is_lacking = writes_remote(tiers) &&
                      remote_get(&tiers->remote, key, &sharing_of(tiers)->mac_key, &shared);
    entry_release(&shared);
    return is_lacking ? put_in(tiers, TIER_REMOTE, key, entry) : REASON_NONE;
}

static bool has_same_parts(const struct entry *a, const struct entry *b)
{
    bool is_same = a->part_count == b->part_count;
    for (size_t i = 0; is_same && i < a->part_count; i++)
        is_same = view_equal(a->parts[i].bytes, b->parts[i].bytes);
    return is_same;
}

static enum reason merge_in(struct tiers *tiers, enum tier tier, struct digest key,
                            tiers_merger *merge, void *context)
{
    struct entry old;
    struct entry merged = {0};
    if (tier == TIER_LOCAL)
        store_get(tiers->store, key, &old);
    else
        remote_get(&tiers->remote, key, &sharing_of(tiers)->mac_key, &old);
    enum reason reason = merge(context, tier, &old, &merged) ? REASON_NONE : REASON_OUT_OF_MEMORY;
    if (merged.kind && (tier == TIER_LOCAL || !has_same_parts(&merged, &old)))
        reason = put_in(tiers, tier, key, &merged);
    entry_release(&merged);
    entry_release(&old);
    return reason;
}

enum reason tiers_merge(struct tiers *tiers, struct digest key, enum tier last, tiers_merger *merge,
                        void *context)
{
    enum reason reason = merge_in(tiers, TIER_LOCAL, key, merge, context);
    if (last == TIER_REMOTE && writes_remote(tiers))
        merge_in(tiers, TIER_REMOTE, key, merge, context);
    return reason;
}
