/* A compiler program makes one compile and ends, so it could never learn by itself that the remote
 * is slow, and each would wait anew for one that is broken. The compilers of a run therefore keep
 * the remote's pauses and its balance of time in one note. An update that is lost in a race only
 * delays a pause. Without a remote, these functions touch nothing. */
#pragma once

#include "common/cache/tiers.h"

/* Takes over the run's pauses, and tells the run of this process's. */
void remote_standing_share_pauses(struct tiers *tiers);

/* As tiers_review_remote, for the balance of the whole run. Call it once, as the process ends. */
uint64_t remote_standing_review(struct tiers *tiers);
