#include "common/compile/ptx_sidecars.h"

#include "common/compile/cubin_list.h"
#include "common/compile/input.h"

void ptx_sidecars_keep(struct tiers *tiers, const struct ptx_job *job, const struct ptx_keys *keys,
                       const struct entry *result)
{
    cubin_list_add(tiers, keys->input,
                   (struct listed_cubin){keys->result, job->compiler->cuda_version});
    struct entry input = {0};
    if (tiers_config(tiers)->keeps_inputs && !store_touch(tiers_store(tiers), keys->input) &&
        input_of_ptx(job, result, &input))
        store_put(tiers_store(tiers), keys->input, &input);
    entry_release(&input);
}

void ptx_sidecars_update(struct tiers *tiers, const struct ptx_job *job,
                         const struct ptx_keys *keys, const struct entry *result,
                         const struct outcome *outcome)
{
    const struct config *config = tiers_config(tiers);
    bool is_hit = outcome->use == CACHE_HIT;
    if (config->mode != MODE_CACHE || (is_hit && outcome->tier == TIER_SEED))
        return;
    bool are_present = store_touch(tiers_store(tiers), cubin_list_key(keys->input)) &&
                       (!config->keeps_inputs || store_touch(tiers_store(tiers), keys->input));
    /* A hit under another key is another compiler's cubin, which has sidecars of its own. */
    bool is_own_hit = is_hit && digest_equal(outcome->key, keys->result);
    bool needs_copy = is_own_hit && (!are_present || outcome->tier == TIER_REMOTE);
    if (job->compiler && (outcome->is_stored || needs_copy))
        ptx_sidecars_keep(tiers, job, keys, result);
}
