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

static void note_failure(struct load *load, enum reason reason)
{
    if (engine.config.reuses_compatible && !load->event.reason && reason != REASON_NOT_CACHED)
        load->event.reason = reason;
}

/* What is only noted is not copied from the remote. */
static bool fetch(struct load *load, struct digest key, enum tier *tier)
{
    if (!engine.config.reuses_compatible)
        return tiers_next(engine.tiers, key, &(struct tiers_walk){0}, &load->served);
    enum reason reason = tiers_get(engine.tiers, key, &load->served, tier);
    note_failure(load, reason);
    return !reason;
}

bool reuse_find(struct load *load, struct digest input, bool (*suits)(const struct load *load))
{
    struct alias alias = alias_find(engine.tiers, input, load->gpu->version);
    note_failure(load, alias.failure);
    for (size_t i = 0; i < alias.count; i++) {
        enum tier tier = TIER_LOCAL;
        if (!fetch(load, alias.members[i].result, &tier))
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
