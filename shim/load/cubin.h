/* Gets the cubin for a load's PTX: from the cache, or by compiling and storing it. */
#pragma once

#include "shim/load/load.h"

/* Fills load->served. If it cannot, the load's event is a bypass and says why. */
bool cubin_obtain(struct load *load);

/* For PTX that is too new while no setting allows a rescue: logs whether a cubin is available. */
void cubin_note_possible_rescue(struct load *load);

/* The compiler's info log, in the form that the caller asked for; NULL data if it was not kept. */
struct view cubin_log(const struct load *load);
