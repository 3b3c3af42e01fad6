/* The text of `jitlens inspect`. */
#pragma once

#include "tools/commands/inspect/inventory.h"

/* Prints the matrix of files and targets, the sizes, and why images fail. */
void inspect_text_print(const struct inventory *inventory, bool sizes_by_file);
