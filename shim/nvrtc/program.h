/* What we know of each nvrtcProgram. The application holds the real library's handle. NVRTC lets no
 * thread change a program while another uses it, so only the table of programs needs a lock. */
#pragma once

#include "common/base/digest.h"
#include "common/base/reason.h"
#include "shim/engine/handle_map.h"
#include "shim/nvrtc/result.h"

enum nvrtc_program_state {
    PROGRAM_NEW,
    PROGRAM_COMPILED,  /* By the real library, which has every answer. */
    PROGRAM_SERVED,    /* A hit. The real library has not compiled it. */
    PROGRAM_CAUGHT_UP, /* Served, and later compiled to the same code. */
    PROGRAM_DIVERGED,  /* Served, and later compiled to other code: its files had changed. */
    PROGRAM_RECOMPILED /* Served, and then compiled again by the application. */
};

struct nvrtc_program {
    struct handle_node node;
    struct nvrtc_request request;
    enum reason bypass;    /* Why it cannot be cached, whatever the options. */
    bool is_opaque;        /* See opaque.h. */
    struct digest creator; /* Of an opaque program. */
    enum nvrtc_program_state state;
    struct nvrtc_result served; /* Kept to the end, since lowered names point into it. */
};

/* NULL if we did not see it created. */
struct nvrtc_program *nvrtc_program_find(nvrtcProgram handle);

static inline bool nvrtc_program_was_served(const struct nvrtc_program *program)
{
    return program && program->state >= PROGRAM_SERVED;
}
