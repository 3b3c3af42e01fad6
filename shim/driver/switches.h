/* The environment variables that steer the driver. */
#pragma once

#include "common/log/record.h"

struct switches {
    bool force_jit;
    bool force_tile_jit;
    bool disable_jit;
    bool cache_disabled;
    bool alters_compiles; /* One is set that changes compiles in a way that we do not reproduce. */
};

/* The driver reads its variables once, in cuInit, so this too keeps the first call's values. */
struct switches switches_get(void);

/* Adds the `environment` field. */
void switches_record(struct record *record);
