#include "shim/load/compatible_cubin.h"

#include "common/compile/cubin_list.h"
#include "common/compile/ptxas.h"
#include "shim/engine/engine.h"

#include <stdio.h>
#include <stdlib.h>

/* If threads race, the first result is kept. */
const struct ptx_compiler *compatible_ptxas(const struct gpu *gpu)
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
    return ptxas && cubin_is_loadable(ptxas->cuda_version, gpu->version) ? ptxas : NULL;
}

/* Without JITLENS_REUSE the cubin is only logged, so it is not copied and faults are ignored. */
static bool fetch(struct job *job, struct digest key, struct entry *cubin, enum tier *tier)
{
    if (!engine.config.reuses_compatible)
        return tiers_next(job->tiers, key, &(struct tiers_walk){0}, cubin);
    enum reason fault = tiers_get(job->tiers, key, cubin, tier);
    pipeline_note_fault(job, fault);
    return !fault;
}

bool compatible_cubin_find(struct job *job, struct load *load, struct digest input,
                           bool (*is_usable)(const struct load *load))
{
    struct cubin_list list = cubin_list_find(engine.tiers, input, load->gpu->version);
    if (engine.config.reuses_compatible)
        pipeline_note_fault(job, list.failure);
    for (size_t i = 0; i < list.count; i++) {
        enum tier tier = TIER_LOCAL;
        if (!fetch(job, list.members[i].result, &load->served, &tier))
            continue;
        if (!is_usable(load)) {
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
        pipeline_note_found(job, list.members[i].result, tier, &load->served);
        if (tier == TIER_REMOTE)
            cubin_list_add(engine.tiers, input, list.members[i]);
        return true;
    }
    return false;
}
