/* A launched kernel's name and arguments. */
#pragma once

#include "common/base/view.h"
#include "shim/real/driver.h"

struct kernel {
    const struct driver *driver;
    CUfunction handle;
    bool is_library_kernel; /* The handle is a CUkernel. */
    const char *name;       /* The driver's own. */
    size_t argument_count;
};

/* False when the driver cannot tell, as before CUDA 12.4. */
bool kernel_describe(struct kernel *kernel, const struct driver *driver, CUfunction handle);

/* The bytes of one argument, from either of a launch's two ways to pass them; else empty. */
struct view kernel_argument(const struct kernel *kernel, size_t index, void **arguments,
                            void **extra);
