/* This machine's driver and GPUs, asked of libcuda.so.1 without making a context. */
#pragma once

#include <stddef.h>

struct gpus_device {
    char name[128];
    unsigned sm; /* 90 for compute capability 9.0. */
};

struct gpus {
    const char *driver_path;     /* NULL without a driver. The library stays loaded. */
    const void *driver_function; /* The address of one of its functions. */
    unsigned driver_version;     /* As cuDriverGetVersion gives it; 0 if unknown. */
    struct gpus_device *devices; /* Those that CUDA_VISIBLE_DEVICES shows. */
    size_t count;
    char problem[512]; /* Why there are no devices, without a full stop; else empty. */
};

/* Fills only the driver's fields, which needs no cuInit. Always release *gpus. */
void gpus_find_driver(struct gpus *gpus);

/* Also lists the devices. It calls cuInit, so a forked child cannot use CUDA afterwards. */
void gpus_list(struct gpus *gpus);
void gpus_release(struct gpus *gpus);
