/* The text of `jitlens inspect` for many files: one screen, with a row for each package. */
#pragma once

#include "tools/commands/inspect/inventory.h"

void overview_print(const struct inventory *inventory);
