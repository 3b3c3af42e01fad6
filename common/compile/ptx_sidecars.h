/* Sidecars are the two entries that are stored beside a PTX result. The cubin list lets a machine
 * with another compiler find the cubin. The input lets `jitlens warm --replay` compile it again. */
#pragma once

#include "common/cache/outcome.h"
#include "common/compile/ptx_job.h"

/* Writes both sidecars. A failure is ignored, since the result can be served without them. */
void ptx_sidecars_keep(struct tiers *tiers, const struct ptx_job *job, const struct ptx_keys *keys,
                       const struct entry *result);

/* Call after a hit or a miss. Writes the sidecars that the local store lacks, and marks the others
 * as used, so that they are not evicted before the result. */
void ptx_sidecars_update(struct tiers *tiers, const struct ptx_job *job,
                         const struct ptx_keys *keys, const struct entry *result,
                         const struct outcome *outcome);
