/* --fail-on: what a run must be free of. */
#pragma once

#include "tools/files/allow_list.h"
#include "tools/summary/summary.h"

enum fail_on_condition {
    ON_PTX_JIT,
    ON_NO_BINARY,
    ON_JIT_FAILED,
    ON_UNKNOWN,
    ON_MISS,
    ON_BYPASS,
    ON_ERROR,
    FAIL_ON_COUNT
};

extern const char *const fail_on_names[FAIL_ON_COUNT];

/* `conditions` has a bit for each. Names on stderr those that were met and not allowed, and gives
 * an exit code. If none was met but events are missing from the logs, that is an error too. */
int fail_on_check(unsigned conditions, struct allow_list *allowed, const struct summary *summary);
