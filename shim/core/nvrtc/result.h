/* The outputs of one compile, as the parts of a cache entry: one for each output, exactly as its
 * getter gives it; "names", the lowered names in the order of their expressions, each with its NUL;
 * and "folder" and "digest", the movable parts of the name as the log spells them. */
#pragma once

#include "common/base/buffer.h"
#include "common/cache/entry.h"
#include "common/compile/nvrtc_request.h"
#include "shim/real/nvrtc.h"

struct nvrtc_result {
    struct view outputs[NVRTC_OUTPUT_COUNT];
    struct view lowered_names;

    /* What the views point into. */
    struct entry entry;
    struct buffer copies[NVRTC_OUTPUT_COUNT];
    struct buffer names_copy;
};

/* Each of these fills a zeroed result, which is to be released even after a failure. */

/* Asks the real library for all that it made. */
bool nvrtc_result_fetch(struct nvrtc_result *result, const struct nvrtc_library *library,
                        nvrtcProgram handle, const struct nvrtc_strings *expressions);

/* Takes over `entry`. Its log is made to name `folder` and `digest`, which may be NULL. */
bool nvrtc_result_adopt(struct nvrtc_result *result, const struct entry *entry, const char *folder,
                        const char *digest);

/* Adds parts that borrow from the other arguments. */
void nvrtc_result_add_parts(const struct nvrtc_result *result, const char *folder,
                            const char *digest, struct entry *entry);

/* NULL when the result has fewer names. */
const char *nvrtc_result_lowered_name(const struct nvrtc_result *result, size_t index);

/* Whether the result would differ in another folder by more than nvrtc_result_adopt can mend. */
bool nvrtc_result_depends_on(const struct nvrtc_result *result, const char *folder);

/* Logs are left out, since they may hold timings. */
bool nvrtc_result_has_same_code(const struct nvrtc_result *a, const struct nvrtc_result *b);

void nvrtc_result_release(struct nvrtc_result *result);
