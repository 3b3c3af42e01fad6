/* One call of nvrtcCompileProgram, as a kind of job for the cache's pipeline. */
#pragma once

#include "common/cache/pipeline.h"
#include "shim/engine/event.h"
#include "shim/nvrtc/keys.h"

struct nvrtc_job {
    struct job job;
    struct event event;
    struct nvrtc_library *library; /* Or NULL. */
    struct nvrtc_program *program; /* Or NULL. */
    nvrtcProgram handle;
    int option_count;
    const char *const *options;

    struct nvrtc_keys keys;
    bool is_tied_to_folder; /* A file that was read, or the result, depends on keys.folder. */
    bool is_tied_to_digest; /* The same for keys.digest. */
    const struct manifest_request *manifest; /* That leads to the result, or NULL. */
    uint64_t compile_ns;                     /* Of the real call, if it was made. */
};

extern const struct job_kind nvrtc_job_kind;

/* A trace for the job's real compile. */
struct trace nvrtc_job_trace(struct nvrtc_job *job);

/* After a real compile that succeeded: fetches its outputs, and ends the job by storing them. */
void nvrtc_job_store(struct nvrtc_job *job, struct trace *trace);
