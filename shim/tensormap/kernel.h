/* A launched kernel's name and arguments. */
#pragma once

#include "common/base/view.h"
#include "shim/real/driver.h"

struct kernel {
    const struct driver *driver;
    CUfunction handle;
    bool is_library_kernel; /* The handle is a CUkernel. */
    const char *name;       /* The driver owns it. */
    size_t argument_count;
};

/* False if the driver cannot describe kernels, as before CUDA 12.4. */
bool kernel_describe(struct kernel *kernel, const struct driver *driver, CUfunction handle);

/* The bytes of one argument, whether the launch passes it in `arguments` or `extra`; or empty. */
struct view kernel_argument(const struct kernel *kernel, size_t index, void **arguments,
                            void **extra);
