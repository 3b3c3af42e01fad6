/* Writes files of a snapshot into an empty folder, from several packs at a time. */
#pragma once

#include "tools/snapshot/snapshot.h"

/* The files are of one cache, and will be moved to `root_path`. False after a failure, which is
 * noted in *result. */
bool unpack_files(const struct snapshot *snapshot, const struct snapshot_index *index,
                  struct file_list files, int folder, const char *root_path,
                  struct snapshot_result *result);
