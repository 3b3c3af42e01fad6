/* The keys of an NVRTC request. They cover what is known before the compile, and so lead not to a
 * result but to a manifest (manifest.h), which picks the result by the state of the headers. */
#pragma once

#include "common/deps/manifest.h"
#include "shim/nvrtc/options.h"
#include "shim/nvrtc/program.h"
#include "shim/real/nvrtc.h"

struct nvrtc_keys {
    const struct nvrtc_identity *identity;
    struct nvrtc_options options;
    /* CuPy names a program /tmp/<new folder>/<hex digest>.cu. `whole_name` covers all of that,
     * `movable` leaves out the folder, and `nameless` the digest too. Only the compile shows which
     * of them the result depends on, so a look-up tries all three. See folder.h. */
    struct manifest_request whole_name, movable, nameless;
    char *working_folder; /* NULL unless the options or the compiler make it matter. */
    char *folder;         /* The name's folder. NULL if `movable` is not used. */
    char *digest;         /* The name's hex digest. NULL if `nameless` is not used. */
};

/* Fills zeroed keys, or returns why the compile cannot be cached. Release them either way. They
 * borrow from `program`. */
enum reason nvrtc_keys_make(struct nvrtc_keys *keys, struct nvrtc_library *library,
                            const struct nvrtc_program *program);

void nvrtc_keys_release(struct nvrtc_keys *keys);
