/* Brings the list of a snapshot's files up to date with what lies in the caches. */
#pragma once

#include "tools/snapshot/snapshot.h"

struct changes {
    struct file_list added; /* The caller frees them. Their content is in no pack yet. */
    bool has_later_use;     /* Some file was used at least a day after the index said. */
};

/* Adds the files of `found` that are new or have changed, notes which were used, and drops those
 * that were not for long. */
struct changes changes_apply(const struct snapshot *snapshot, struct snapshot_index *index,
                             struct file_list found, struct snapshot_result *result);

/* Drops the units that have not been used for long. Those in `found` stay, or the next save would
 * take them for new. A restore skips unused units, so another container's save drops them. */
void changes_drop_unused(struct snapshot_index *index, struct file_list found);

/* Drops each unit of which some content is in no pack. */
void changes_drop_incomplete(struct snapshot_index *index);
