/* What a program's file is. NVIDIA's programs have no build-id and can be renamed, so each is known
 * by its content. The store remembers the answer for as long as the file is unchanged. */
#pragma once

#include "common/cache/local/store.h"
#include "shim/programs/compiler.h"

struct identity {
    struct digest content;           /* Zero if the file cannot be read. */
    const struct compiler *compiler; /* NULL for any other program or library. */
    char version[16];                /* Such as "13.0.88"; empty if it holds none. */
};

struct identity identity_of(struct store *store, const char *path);
