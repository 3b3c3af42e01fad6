/* Advice on how to rebuild an image so that it also has SASS for the target. Only each entry's
 * kind and architecture are read. The functions append text. */
#pragma once

#include "common/image/select.h"

enum build_system {
    BUILD_NVCC,  /* -gencode arch=compute_80,code=sm_80 -gencode ... */
    BUILD_CMAKE, /* -DCMAKE_CUDA_ARCHITECTURES="80-real;90-real" */
    BUILD_TORCH, /* TORCH_CUDA_ARCH_LIST="8.0;9.0" */
    BUILD_SYSTEM_COUNT
};

/* The first CUDA release that supports a GPU, such as 12080; 0 if any does, or it is not known. */
unsigned rebuild_first_cuda_for(unsigned sm);

/* The architecture that a rebuild must add: the target's, with the suffix of the code it runs. */
struct arch rebuild_arch(const struct image *image, const struct select_target *target);

/* False if no toolkit that suits the driver can build for that architecture. */
bool rebuild_is_possible(const struct image *image, const struct select_target *target);

/* Adds the build system's setting, quoted for a shell. It names the GPU, and each architecture of
 * the image that one toolkit can build together with it. That toolkit must suit the driver. */
void rebuild_add_setting(struct buffer *out, enum build_system system, const struct image *image,
                         const struct select_target *target);

/* Adds the words that follow "rebuild it", such as " under CUDA 12.8 to 12.9, which cannot keep
 * sm_35,". Adds nothing if any toolkit of CUDA 12 or 13 will do. */
void rebuild_add_toolkits(struct buffer *out, const struct image *image,
                          const struct select_target *target);
