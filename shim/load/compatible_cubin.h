/* Cubins from a compiler other than the driver's: stored ones, under JITLENS_REUSE=compatible, and
 * those that JITLENS_PTXAS makes of PTX that is too new for the driver. */
#pragma once

#include "common/cache/pipeline.h"
#include "shim/load/load.h"

/* The compiler that JITLENS_PTXAS names, if this driver can load its cubins; else NULL. */
const struct ptx_compiler *compatible_ptxas(const struct gpu *gpu);

/* Looks for another compiler's cubin of `input`. Under JITLENS_REUSE=compatible, puts it in
 * load->served and returns true. Otherwise it only notes that compiler for the log. */
bool compatible_cubin_find(struct job *job, struct load *load, struct digest input,
                           bool (*is_usable)(const struct load *load));
