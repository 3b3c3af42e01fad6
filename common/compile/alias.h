/* From PTX and its options to the cubins that any compiler made of them. An alias is an entry whose
 * part is a u32 version and then its members, newest first. Each tier has its own. */
#pragma once

#include "common/cache/tiers.h"

#define ALIAS_KIND STORE_AUX_PREFIX "alias"

enum {
    ALIAS_MAX_MEMBERS = 16
};

struct alias_member {
    struct digest result;
    uint32_t cuda_version; /* Of its compiler, as cuDriverGetVersion counts. */
};

struct alias {
    struct alias_member members[ALIAS_MAX_MEMBERS];
    size_t count;
    enum reason failure; /* Why some tier's members may be missing. */
};

/* `input` is the key of the input, from ptx_job_keys. */
struct digest alias_key(struct digest input);

enum reason alias_add(struct tiers *tiers, struct digest input, struct alias_member member);

/* Of all tiers: the members that a driver of this version can load, the nearest version first. */
struct alias alias_find(struct tiers *tiers, struct digest input, unsigned driver_version);

/* Whether NVIDIA's rules let that driver load a cubin of that toolkit: it loads those of older
 * toolkits, and of later ones within its major version. */
bool alias_is_loadable(unsigned cuda_version, unsigned driver_version);

/* Adds the members of another machine's alias to the local one. */
enum reason alias_import(struct tiers *tiers, struct digest key, const struct entry *foreign);

/* Adds the members of each tier's copy to *entry. */
enum reason alias_export(struct tiers *tiers, struct digest key, struct entry *entry);
