/* Keeps symbolic links within an unpacked container image or other root filesystem, in which an
 * absolute link means the image's own file and not this machine's. */
#pragma once

#include <stdbool.h>

/* Makes `folder` the only root, where roots are otherwise recognised by what they hold. With "/",
 * links are followed as the kernel follows them. False, with errno, if it does not exist. */
bool image_root_set(const char *folder);

/* The absolute path to open for `path`, which need not exist. Free it. Unless `is_guess` is NULL,
 * sets it if a link was kept within a folder that only resembles a root. */
char *image_root_resolve(const char *path, bool *is_guess);

/* The root that a resolved path certainly lies in, or "" if that is this machine's. Free it. */
char *image_root_of(const char *resolved);
