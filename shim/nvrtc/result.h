/* The outputs of one compile, as the parts of a cache entry: one for each output, exactly as its
 * getter gives it; "names", the lowered names in the order of their expressions, each with its NUL;
 * and "folder" and "digest", the movable parts of the name as the log spells them. */
#pragma once

#include "common/base/buffer.h"
#include "common/cache/entry/entry.h"
#include "common/compile/nvrtc_request.h"
#include "shim/real/nvrtc.h"

struct nvrtc_result {
    bool is_cubin_only; /* As for an opaque program. The other outputs are then empty. */
    struct view outputs[NVRTC_OUTPUT_COUNT];
    struct view lowered_names;

    /* What the views point into. */
    struct entry entry;
    struct buffer copies[NVRTC_OUTPUT_COUNT];
    struct buffer names_copy;
};

static inline bool nvrtc_result_has(const struct nvrtc_result *result, enum nvrtc_output output)
{
    return !result->is_cubin_only || output == NVRTC_OUTPUT_CUBIN;
}

/* nvrtc_result_fetch and nvrtc_result_adopt fill a result that is zeroed, apart from
 * `is_cubin_only`. Release it even after a failure. */

/* Copies every output from the real library. */
bool nvrtc_result_fetch(struct nvrtc_result *result, const struct nvrtc_library *library,
                        nvrtcProgram handle, const struct nvrtc_strings *expressions);

/* Takes over `entry`. In its log, puts `folder` and `digest`, unless NULL, for the stored ones. */
bool nvrtc_result_adopt(struct nvrtc_result *result, const struct entry *entry, const char *folder,
                        const char *digest);

/* Adds parts that borrow from the other arguments. */
void nvrtc_result_add_parts(const struct nvrtc_result *result, const char *folder,
                            const char *digest, struct entry *entry);

/* NULL when the result has fewer names. */
const char *nvrtc_result_lowered_name(const struct nvrtc_result *result, size_t index);

/* Whether the folder shows anywhere but in the log, where nvrtc_result_adopt can replace it. */
bool nvrtc_result_depends_on(const struct nvrtc_result *result, const char *folder);

/* Logs are left out, since they may hold timings. */
bool nvrtc_result_has_same_code(const struct nvrtc_result *a, const struct nvrtc_result *b);

void nvrtc_result_release(struct nvrtc_result *result);
