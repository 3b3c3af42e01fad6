/* What we know of each of the application's programs. Its handle is the real library's. As NVRTC
 * demands, no thread changes a program while another uses it, so only the table needs the lock. */
#pragma once

#include "common/base/reason.h"
#include "shim/core/handle_map.h"
#include "shim/core/nvrtc/result.h"

enum nvrtc_program_state {
    PROGRAM_NEW,
    PROGRAM_COMPILED,  /* By the real library, which has every answer. */
    PROGRAM_SERVED,    /* The real program is still uncompiled. */
    PROGRAM_CAUGHT_UP, /* Served, and later compiled to the same code. */
    PROGRAM_DIVERGED,  /* Served, and later compiled to other code: its files had changed. */
    PROGRAM_RECOMPILED /* Served, and then compiled again by the application. */
};

struct nvrtc_program {
    struct handle_node node;
    struct nvrtc_request request;
    enum reason bypass; /* Why it cannot be cached, whatever the options. */
    enum nvrtc_program_state state;
    struct nvrtc_result served; /* Kept to the end, since lowered names point into it. */
};

/* NULL if we did not see it created. */
struct nvrtc_program *nvrtc_program_find(nvrtcProgram handle);

static inline bool nvrtc_program_was_served(const struct nvrtc_program *program)
{
    return program && program->state >= PROGRAM_SERVED;
}
