/* What of an NVRTC program's name can stay out of its key: a temporary folder, as
 * common/deps/movable_folder.h describes, and a digest that starts the file's name. CuPy's digest
 * changes with the release of NVRTC. */
#pragma once

#include "common/base/buffer.h"
#include "common/compile/nvrtc_request.h"

/* The folder of the program's name, which the caller frees, if the request lets it move. Or NULL.
 */
char *nvrtc_folder_if_movable(const struct nvrtc_request *request);

/* For a request whose folder can move: the digest, which the caller frees, if that can too. Or
 * NULL. */
char *nvrtc_digest_if_movable(const struct nvrtc_request *request);

/* Replaces each `from` with `to`, which is as long. */
void nvrtc_folder_replace(struct buffer *log, struct view from, struct view to);
