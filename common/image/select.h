/* Which entry of an image the driver will choose. */
#pragma once

#include "common/image/image.h"
#include "common/image/verdict.h"

struct select_target {
    unsigned sm;             /* Of the device. */
    unsigned driver_version; /* As cuDriverGetVersion gives it; 0 accepts any PTX. */
    bool force_jit;          /* CUDA_FORCE_PTX_JIT or CUDA_FORCE_JIT. */
    bool force_tile_jit;     /* CUDA_FORCE_TILE_JIT. */
    bool disable_jit;        /* CUDA_DISABLE_PTX_JIT or CUDA_DISABLE_JIT. */
    bool may_prefer_ptx;     /* To SASS of an older architecture, as CU_PREFER_PTX asks. */
    const char *amd_target;  /* In place of all the above; only the command knows these. */
};

/* Why a choice cannot be predicted. For most, NVIDIA's tools and documents disagree. */
enum doubt {
    DOUBT_NONE,
    DOUBT_TEGRA,         /* Whether SASS for another 8.x, say, runs if either side is a Tegra. */
    DOUBT_RENAMED,       /* Whether code for sm_101 counts as code for sm_110. */
    DOUBT_JOINT,         /* Whether a driver before CUDA 13.5 reads what nvcc -concat packed. */
    DOUBT_PREFERRED_PTX, /* Whether `may_prefer_ptx` has an effect. */
    DOUBT_TILE,
    DOUBT_UNKNOWN_KIND,
    DOUBT_FALLBACK, /* Whether a driver goes on to another entry after one that is too new. */
    DOUBT_AMD_GENERIC,
    DOUBT_AMD_SRAMECC,
    DOUBT_COUNT
};

struct selection {
    enum verdict verdict;
    const struct image_entry *entry; /* What the driver runs or fails to compile; else NULL. */
    int result;                      /* The CUresult to expect. */
    enum doubt doubt;                /* With VERDICT_UNKNOWN. */
};

/* Predicts the choice, without a driver. The verdict is VERDICT_UNKNOWN if the image has no
 * entries, or if there is a doubt. Whether SASS is too new for the driver is left to driver_age.h.
 */
struct selection select_entry(const struct image *image, const struct select_target *target);

/* Whether a cubin of our own may stand in for this chosen entry. Nothing shows that a Linux driver
 * takes entries built for Windows, and a key cannot tell apart the parts of a common stream. */
static inline bool select_may_replace(const struct image_entry *entry)
{
    return !entry->is_for_windows && !entry->joint_bytes;
}

struct isa_version {
    unsigned major, minor;
};

/* The newest PTX that a driver accepts; `driver_version` is as cuDriverGetVersion gives it. */
struct isa_version select_newest_isa(unsigned driver_version);
bool select_isa_is_too_new(const struct image_entry *ptx, unsigned driver_version);
