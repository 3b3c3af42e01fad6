/* The driver and its devices, learnt once. */
#pragma once

#include "common/compile/ptx_compiler.h"
#include "common/image/select.h"
#include "shim/core/api.h"
#include "shim/core/switches.h"
#include "shim/real/driver.h"

struct gpu {
    struct driver driver;
    struct switches switches;
    unsigned version;
    unsigned *device_sms;
    size_t device_count;
    bool devices_differ;
};

/* NULL while the driver names no device. The first call that succeeds in a process writes the
 * `driver` record, and gives the time that set-up took in *setup_ns. */
const struct gpu *gpu_get(const struct call *call, uint64_t *setup_ns);

/* NULL when the driver has none that we can identify. */
const struct ptx_compiler *gpu_compiler(const struct gpu *gpu);

struct select_target gpu_target(const struct gpu *gpu, size_t device);
