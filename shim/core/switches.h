/* The environment variables that steer the driver. */
#pragma once

#include "common/log/record.h"

struct switches {
    bool force_jit;
    bool disable_jit;
    bool cache_disabled;
    bool alters_compiles; /* In a way that we do not reproduce. */
};

/* The driver reads its variables once, in cuInit, so the first call keeps their values. */
struct switches switches_get(void);

/* Adds the `environment` field. */
void switches_record(struct record *record);
