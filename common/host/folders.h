/* Chooses the folders for our files. Each result is an absolute path that the caller frees. */
#pragma once

#include "common/base/view.h"

/* Resolves a leading ~ and a relative path. NULL if that fails or the result is too long. */
char *folders_absolute(struct view path);

/* `path` is absolute. If it does not exist, the nearest folder above it that does is checked. */
bool folders_is_writable(const char *path);

/* `name` under the folder in `xdg_variable`, or else under `home_part` of the home folder. NULL
 * unless one of them is writable or can be made. With `read_only`, any that exists will do. */
char *folders_in_home(const char *xdg_variable, const char *home_part, const char *name,
                      bool read_only);

/* `parent`/jitlens-UID. */
char *folders_private_name(const char *parent);

/* Makes that folder, if need be. NULL unless it is a real folder that belongs to this
 * user, and that no one else can write to. */
char *folders_private(const char *parent);

/* `name` under the private folder in the first local one of $TMPDIR, /tmp, /var/tmp and /dev/shm.
 * If none is usable, it gives a path that cannot be created. NULL when memory runs out. */
char *folders_in_temporary(const char *name);
