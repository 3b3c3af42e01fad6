/* Describes an NVRTC compile: its record in the log, the parts that explain its miss, and the input
 * that `jitlens warm --replay` needs. */
#pragma once

#include "shim/nvrtc/job.h"

/* Writes the `compile` record. It is marked pending if the event has not finished. */
void nvrtc_job_log(struct nvrtc_job *job);

void nvrtc_job_describe(const struct nvrtc_job *job, struct miss_request *parts);

/* Call once the outcome has its key. Stores the input of `result`, or marks it as used. */
void nvrtc_job_keep_input(struct nvrtc_job *job, const struct entry *result);
