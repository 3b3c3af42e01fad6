#include "shim/core/load/reuse.h"

#include "common/compile/alias.h"
#include "common/compile/ptxas.h"
#include "shim/core/cache.h"
#include "shim/core/engine.h"

#include <stdio.h>
#include <stdlib.h>

/* Threads race, and one result is kept. */
const struct ptx_compiler *reuse_ptxas(const struct gpu *gpu)
{
    static struct ptx_compiler *_Atomic known;
    struct ptx_compiler *none = NULL;
    struct ptx_compiler *made = known || !engine.config.ptxas ? NULL : malloc(sizeof(*made));
    if (made) {
        ptxas_identify(made, engine.config.ptxas);
        if (!atomic_compare_exchange_strong(&known, &none, made)) {
            ptx_compiler_release(made);
            free(made);
        }
    }
    const struct ptx_compiler *ptxas = known;
    return ptxas && alias_is_loadable(ptxas->cuda_version, gpu->version) ? ptxas : NULL;
}

/* What is only noted is not copied from the remote. */
static bool fetch(struct digest key, struct entry *entry, enum tier *tier)
{
    return engine.config.reuses_compatible
               ? !tiers_get(engine.tiers, key, entry, tier)
               : tiers_next(engine.tiers, key, &(struct tiers_walk){0}, entry);
}

bool reuse_find(struct load *load, struct digest input, bool (*suits)(const struct load *load))
{
    struct alias alias = alias_find(engine.tiers, input, load->gpu->version);
    for (size_t i = 0; i < alias.count; i++) {
        enum tier tier = TIER_LOCAL;
        if (!fetch(alias.members[i].result, &load->served, &tier))
            continue;
        if (!suits(load)) {
            entry_release(&load->served);
            continue;
        }
        snprintf(load->other_compiler, sizeof(load->other_compiler), "%s", load->served.compiler);
        if (!engine.config.reuses_compatible) {
            load->reuse = REUSE_AVAILABLE;
            entry_release(&load->served);
            return false;
        }
        load->reuse = REUSE_COMPATIBLE;
        cache_note_hit(&load->event, alias.members[i].result, &load->served, tier);
        if (tier == TIER_REMOTE)
            alias_add(engine.tiers, input, alias.members[i]);
        return true;
    }
    return false;
}
