#pragma once

#include "shim/core/load/load.h"

/* Writes the `load` record: a pending one until the load's event is finished. */
void load_log(struct load *load);
