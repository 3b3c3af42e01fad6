/* From a request to its manifests, which lead on to the result for the present headers. */
#pragma once

#include "common/deps/manifest.h"
#include "shim/core/nvrtc/options.h"
#include "shim/real/nvrtc.h"

struct nvrtc_keys {
    const struct nvrtc_identity *identity;
    struct nvrtc_options options;
    /* Only a compile shows what of the name can move, so a result is under one of these. */
    struct manifest_request whole_name, movable, nameless;
    char *working_folder; /* NULL where neither the options nor the compiler make it matter. */
    char *folder;         /* NULL when there is no `movable`. */
    char *digest;         /* NULL when there is no `nameless`. */
};

/* Fills zeroed keys, or tells why the compile cannot be cached. Release them either way. They
 * borrow from `request`. */
enum reason nvrtc_keys_make(struct nvrtc_keys *keys, struct nvrtc_library *library,
                            const struct nvrtc_request *request);

void nvrtc_keys_release(struct nvrtc_keys *keys);
