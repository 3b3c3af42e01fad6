/* One compile that the application asked for, and its record in the log. */
#pragma once

#include "shim/core/event.h"
#include "shim/core/nvrtc/keys.h"
#include "shim/core/nvrtc/program.h"

struct nvrtc_job {
    struct event event;
    struct nvrtc_library *library; /* Or NULL. */
    struct nvrtc_program *program; /* Or NULL. */
    nvrtcProgram handle;
    int option_count;
    const char *const *options;

    struct nvrtc_keys keys;
    bool is_tied_to_folder; /* By a file that was read, or by the result. */
    bool is_tied_to_digest; /* Likewise. */
    struct manifest_miss miss;
    const struct manifest_request *manifest; /* That leads to the result, or NULL. */
};

/* A pending record before event_finish, and the final one after it. */
void nvrtc_job_log(struct nvrtc_job *job);

/* Once the event has its key: keeps the input behind `result`, or counts a use of it. */
void nvrtc_job_keep_input(struct nvrtc_job *job, const struct entry *result);

/* Notes in the event why the look-up was in vain. */
void nvrtc_job_explain_miss(struct nvrtc_job *job);
