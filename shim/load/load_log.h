/* Describes a load: its records in the log, and the parts that explain its miss. */
#pragma once

#include "common/compile/ptx_job.h"
#include "shim/load/load.h"

/* Writes the `load` record. It is marked pending if the load's event has not finished. */
void load_log(struct load *load);

/* Writes the `driver_cache` record, since only this process can see NVIDIA's cache with its own
 * user, mounts and HOME. It is written after a process's first slow load, and again, with the
 * cache's size, after the driver's first compile. */
void load_log_driver_cache(bool driver_compiled);

void load_describe(const struct load *load, const struct ptx_job *job,
                   struct miss_request *request);
