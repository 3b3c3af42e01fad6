/* The text of `jitlens inspect --kernels`. */
#pragma once

#include "tools/commands/inspect/inventory.h"
#include "tools/scan/scan_command.h"

/* Prints each distinct kernel of the file, with the architectures that it is built for. */
void kernel_list_print(struct scan_command *command, const struct scan_file *file,
                       const struct holdings *holdings);
