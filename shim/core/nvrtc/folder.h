/* Programs that are named in a new temporary folder at every run, as CuPy's are. Such a folder is
 * movable while nothing shows that the code depends on it; the key then holds its length alone.
 * So is a digest that starts the file's name: CuPy's changes with the release of NVRTC. Where a
 * function here takes a folder, it takes such a digest too. */
#pragma once

#include "common/base/buffer.h"
#include "common/compile/nvrtc_request.h"

/* The folder of the program's name, which the caller frees, if the request lets it move. Or NULL.
 */
char *nvrtc_folder_if_movable(const struct nvrtc_request *request);

/* For a request whose folder can move: the digest, which the caller frees, if that can too. Or
 * NULL. */
char *nvrtc_digest_if_movable(const struct nvrtc_request *request);

/* Whether a file that the compile read ties the program to its folder. */
bool nvrtc_folder_is_used_by_file(const char *folder, const char *path, struct view text);

/* Whether an output holds the folder, as text or as PTX's list of bytes. True without memory. */
bool nvrtc_folder_shows_in(const char *folder, struct view output);

/* Replaces each `from` with `to`, which is as long. */
void nvrtc_folder_replace(struct buffer *log, struct view from, struct view to);
