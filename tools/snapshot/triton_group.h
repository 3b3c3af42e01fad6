/* Triton finds a kernel by its group file, which lists the absolute paths of the files beside it.
 * A snapshot keeps their bare names, so that a restore can put the folder anywhere. */
#pragma once

#include "common/base/buffer.h"

bool triton_group_is_named(const char *file_name);

/* Adds `group` to *out with each path moved into `folder`, or bare if that is "". Content that is
 * no group is added as it is. For one thread at a time. */
void triton_group_move(struct view group, const char *folder, struct buffer *out);
