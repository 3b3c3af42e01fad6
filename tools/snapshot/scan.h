/* Lists the files that lie in the caches now. */
#pragma once

#include "tools/snapshot/snapshot.h"

#include <sys/stat.h>

/* Lists all that a snapshot may hold, with no digests. A cache that cannot be read in full is noted
 * in *result. False, with an empty list, if the caches are beyond a limit. The caller frees it. */
bool scan_caches(const struct snapshot *snapshot, struct file_list *found,
                 struct snapshot_result *result);

/* Fills all of *file but its path, its folder's mode and its digest, from the entry `file->name` of
 * an open folder. False, with errno, if there is none. */
bool scan_describe(int folder, struct snapshot_file *file, struct stat *status);
