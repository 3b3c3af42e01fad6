/* Sees to it that the local store has the content of a snapshot's files, in few packs. */
#pragma once

#include "tools/snapshot/snapshot.h"

/* Fetches the packs that only other tiers have, and forgets those that none has. Then it makes
 * packs of the content that is in none, where `found` has it. False if the store refused one. */
bool packing_complete(const struct snapshot *snapshot, struct snapshot_index *index,
                      struct file_list found, struct snapshot_result *result);
