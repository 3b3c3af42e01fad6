/* Relinking: if a -rdc program has no SASS for the device, the driver compiles and links its
 * containers at the load. We make the same cubin with cuLink*, which needs a current context. */
#pragma once

#include "common/compile/ptx_job.h"
#include "shim/load/load.h"

/* `job` is the PTX job of plan->decisive. */
enum reason relink_key(const struct load *load, const struct ptx_job *job, struct digest *key);

/* On success *result is the caller's to release. */
enum reason relink(struct load *load, const struct ptx_job *job, struct entry *result);
