/* Cubins that are not the driver's own: those of another compiler, and those that rescue PTX which
 * is too new for it. Both are served only when asked for. */
#pragma once

#include "shim/core/load/load.h"

/* JITLENS_PTXAS, if this driver can load what it makes; else NULL. */
const struct ptx_compiler *reuse_ptxas(const struct gpu *gpu);

/* Looks for another compiler's cubin of `input`. Under JITLENS_REUSE=compatible it is a hit, in
 * load->served. Otherwise its compiler is only noted. */
bool reuse_find(struct load *load, struct digest input, bool (*suits)(const struct load *load));
