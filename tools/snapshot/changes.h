/* Brings the list of a snapshot's files up to date with what lies in the caches. */
#pragma once

#include "tools/snapshot/snapshot.h"

/* Adds the files of `found` that are new or have changed, notes which were used, and drops those
 * that were not for long. Gives the added files, which the caller frees. Their content is in no
 * pack yet. */
struct file_list changes_apply(const struct snapshot *snapshot, struct snapshot_index *index,
                               struct file_list found, struct snapshot_result *result);

/* Drops each unit of which some content is in no pack. */
void changes_drop_incomplete(struct snapshot_index *index);
