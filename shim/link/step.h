/* One step of a link, as a kind of job for the cache's pipeline. */
#pragma once

#include "shim/link/link.h"

/* Runs pipeline_begin for the link's last step. On a hit the step is deferred, and keeps a copy of
 * its input for a replay. */
enum job_next link_step_begin(struct link *link);

/* For link_adapter.capture: makes a copy of `entry` the step's entry. `cubin` may be empty. */
enum reason link_set_entry(struct link_step *step, struct entry *entry, struct view cubin);
