/* Paths within a cache's folder, its root, which never lead out of it. A `folder` is relative to
 * the root, which is itself "". */
#pragma once

#include <stdbool.h>

/* Starts the name of a folder in which a restore prepares its files. */
#define PATHS_STAGING_PREFIX ".jitlens-restore-"

enum {
    PATHS_MAX_FOLDER_BYTES = 2048
};

bool paths_is_valid_name(const char *name);
bool paths_is_valid_folder(const char *folder);

/* Whether a symbolic link in `folder` with this target points at something within the root. */
bool paths_link_stays_inside(const char *folder, const char *target);

/* The name of "FOLDER/NAME", or of one of them if the other is "". */
const char *paths_join(const char *folder, const char *name);

/* Opens a folder below the open `root` through no symbolic link. Gives -1, with errno, on failure.
 */
int paths_open_folder(int root, const char *folder);

/* As paths_open_folder, but it makes the folders that are missing. */
int paths_make_folder(int root, const char *folder);

/* Opens a cache's root, through links too. What is missing is made as a framework would make it,
 * with the permissions that the umask allows. */
int paths_make_root(const char *path);
