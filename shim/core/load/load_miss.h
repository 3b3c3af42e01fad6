#pragma once

#include "common/compile/ptx_job.h"
#include "shim/core/load/load.h"

/* Describes a PTX load that was no hit to miss_explain. Call it once the outcome is known. */
void load_explain_miss(struct load *load, const struct ptx_job *job);
