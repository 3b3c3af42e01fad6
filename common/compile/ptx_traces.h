/* What is stored beside a PTX result: its alias, for other compilers, and its input, for replay. */
#pragma once

#include "common/cache/tiers.h"
#include "common/compile/ptx_job.h"

/* A failure only costs those uses. */
void ptx_traces_keep(struct tiers *tiers, const struct ptx_job *job, const struct ptx_keys *keys,
                     const struct entry *result);

/* Counts a use of them, so that they are evicted no sooner than the result. False if one is
 * missing. */
bool ptx_traces_touch(struct tiers *tiers, const struct ptx_keys *keys);
