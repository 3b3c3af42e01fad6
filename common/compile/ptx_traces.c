#include "common/compile/ptx_traces.h"

#include "common/compile/alias.h"
#include "common/compile/input.h"

void ptx_traces_keep(struct tiers *tiers, const struct ptx_job *job, const struct ptx_keys *keys,
                     const struct entry *result)
{
    alias_add(tiers, keys->input, (struct alias_member){keys->result, job->compiler->cuda_version});
    struct entry input = {0};
    if (tiers_config(tiers)->keeps_inputs && !store_touch(tiers_store(tiers), keys->input) &&
        input_of_ptx(job, result, &input))
        store_put(tiers_store(tiers), keys->input, &input);
    entry_release(&input);
}

bool ptx_traces_touch(struct tiers *tiers, const struct ptx_keys *keys)
{
    return store_touch(tiers_store(tiers), alias_key(keys->input)) &&
           (!tiers_config(tiers)->keeps_inputs || store_touch(tiers_store(tiers), keys->input));
}
