/* A cubin list is a cache entry that lists the cubins that different compilers made of one PTX
 * input. Its one part is a u32 version and the members, newest first. Each tier has its own. */
#pragma once

#include "common/cache/tiers.h"

#define CUBIN_LIST_KIND STORE_AUX_PREFIX "alias"

enum {
    CUBIN_LIST_MAX_MEMBERS = 16
};

struct listed_cubin {
    struct digest result;
    uint32_t cuda_version; /* Of its compiler, as cuDriverGetVersion counts. */
};

struct cubin_list {
    struct listed_cubin members[CUBIN_LIST_MAX_MEMBERS];
    size_t count;
    enum reason failure; /* Why some tier's members may be missing. */
};

/* `input` is the key of the input, from ptx_job_keys. */
struct digest cubin_list_key(struct digest input);

enum reason cubin_list_add(struct tiers *tiers, struct digest input, struct listed_cubin member);

/* Lists the members of all tiers that this driver can load, the nearest CUDA version first. */
struct cubin_list cubin_list_find(struct tiers *tiers, struct digest input,
                                  unsigned driver_version);

/* Whether NVIDIA's rules let that driver load a cubin of that toolkit: it loads those of older
 * toolkits, and of later ones within its major version. */
bool cubin_is_loadable(unsigned cuda_version, unsigned driver_version);

/* Adds the members of another machine's list to the local one. */
enum reason cubin_list_import(struct tiers *tiers, struct digest key, const struct entry *foreign);

/* Adds the members of each tier's copy to *entry. */
enum reason cubin_list_export(struct tiers *tiers, struct digest key, struct entry *entry);
