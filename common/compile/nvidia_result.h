/* Takes a cubin out of NVIDIA's own cache, so that PTX which the driver has compiled before is not
 * compiled again. That folder is only read, and anything unexpected in it counts as absent. */
#pragma once

#include "common/compile/ptx_job.h"

/* True if the job's driver has cached exactly this compile. The caller then releases *result, which
 * has no log and no compile time, since the driver keeps neither. */
bool nvidia_result_find(const struct ptx_job *job, struct entry *result);
