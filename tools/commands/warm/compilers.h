/* The PTX compilers that `jitlens warm` has at hand. */
#pragma once

#include "common/compile/ptx_compiler.h"
#include "common/image/image.h"

struct compilers {
    struct ptx_compiler usual; /* The driver's, or else a ptxas. No path when there is neither. */
    struct ptx_compiler newer; /* JITLENS_PTXAS beside a driver, or zeroed. */
};

/* `forced` names a ptxas to use even beside a driver, and `configured` is JITLENS_PTXAS. Either
 * may be NULL. Gives an exit code, after a message. Release *compilers either way. */
int compilers_find(struct compilers *compilers, const char *forced, const char *configured);
void compilers_release(struct compilers *compilers);

/* NULL if the PTX is too new for all of them. */
const struct ptx_compiler *compilers_choose(const struct compilers *compilers,
                                            const struct image_entry *entry);
