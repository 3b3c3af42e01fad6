/* A -rdc program without SASS for the device: the driver compiles and links its containers as it
 * loads them. Its own linker gives the same cubin, but needs a current context. */
#pragma once

#include "common/compile/ptx_job.h"
#include "shim/core/load/load.h"

/* `job` is that of the plan's decisive input. */
enum reason relink_key(const struct load *load, const struct ptx_job *job, struct digest *key);

/* On success *result is the caller's to release. */
enum reason relink(struct load *load, const struct ptx_job *job, struct entry *result);
