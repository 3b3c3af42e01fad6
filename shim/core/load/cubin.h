/* The cubin that stands for a load's PTX: found in the cache, or made and kept. */
#pragma once

#include "shim/core/load/load.h"

/* Fills load->served. If it cannot, the load's event is a bypass and says why. */
bool cubin_obtain(struct load *load);

/* For PTX that is too new, where no setting allows a rescue: notes a cubin that would do. */
void cubin_note_unasked(struct load *load);

/* The compiler's info log, in the form that the caller asked for; NULL data if it was not kept. */
struct view cubin_log(const struct load *load);
