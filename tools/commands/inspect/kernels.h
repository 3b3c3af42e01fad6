/* The kernels in GPU code. */
#pragma once

#include "tools/scan/scan_command.h"

/* Replaces *names by those of the entry's kernels, as the code spells them, each with a NUL after
 * it. Damage is reported. LTO-IR and unknown kinds have no names that can be read. */
void kernels_of_entry(struct scan_command *command, const struct scan_file *file,
                      const struct scan_image *image, const struct image_entry *entry,
                      struct buffer *names);
