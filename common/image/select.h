/* Which entry of an image the driver will choose. */
#pragma once

#include "common/image/image.h"
#include "common/image/verdict.h"

struct select_target {
    unsigned sm;             /* Of the device. */
    unsigned driver_version; /* As cuDriverGetVersion gives it; 0 accepts any PTX. */
    bool force_jit;          /* CUDA_FORCE_PTX_JIT or CUDA_FORCE_JIT. */
    bool disable_jit;        /* CUDA_DISABLE_PTX_JIT or CUDA_DISABLE_JIT. */
};

struct selection {
    enum verdict verdict;
    const struct image_entry *entry; /* What the driver runs or fails to compile; else NULL. */
    int result;                      /* The CUresult to expect. */
};

/* A pure function. VERDICT_UNKNOWN when the image has no entries, or when the choice could fall on
 * an entry of kind CODE_OTHER. */
struct selection select_entry(const struct image *image, const struct select_target *target);

struct isa_version {
    unsigned major, minor;
};

/* The newest PTX that a driver accepts; `driver_version` is as cuDriverGetVersion gives it. */
struct isa_version select_newest_isa(unsigned driver_version);
bool select_isa_is_too_new(const struct image_entry *ptx, unsigned driver_version);
