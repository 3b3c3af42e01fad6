/* A compiler program as a kind of compile for the pipeline. Its `find` writes the output files. */
#pragma once

#include "common/cache/pipeline.h"

extern const struct job_kind program_job_kind;
