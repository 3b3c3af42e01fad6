/* The driver and its devices. They are queried once in a process. */
#pragma once

#include "common/compile/ptx_compiler.h"
#include "common/image/select.h"
#include "shim/api/api.h"
#include "shim/driver/switches.h"
#include "shim/real/driver.h"

struct gpu {
    struct driver driver;
    struct switches switches;
    unsigned version;
    unsigned *device_sms;
    size_t device_count;
    bool devices_differ;
};

/* NULL until the driver reports a device. The first call that succeeds in a process writes the
 * `driver` record, and adds the time that set-up took to *setup_ns. */
const struct gpu *gpu_get(const struct call *call, uint64_t *setup_ns);

/* The driver's PTX compiler, or NULL if we cannot find and identify one. */
const struct ptx_compiler *gpu_compiler(const struct gpu *gpu);

enum gpu_compiler_state {
    COMPILER_UNOPENED, /* There is none, or the dynamic loader is busy. */
    COMPILER_UNUSABLE,
    COMPILER_SILENT,
    COMPILER_SIGNALS /* It has JIT_SIGNAL_SYMBOL, by which we see the driver's compiles. */
};

/* Opens that compiler's library, unless an earlier call has. */
enum gpu_compiler_state gpu_open_compiler(const struct gpu *gpu);

struct select_target gpu_target(const struct gpu *gpu, size_t device);
