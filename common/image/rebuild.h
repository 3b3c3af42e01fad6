/* How to build an image again so that it has SASS for the GPU `sm` too. Only the entries' kind and
 * arch are read. Text is appended. */
#pragma once

#include "common/image/image.h"

enum build_system {
    BUILD_NVCC,  /* -gencode arch=compute_80,code=sm_80 -gencode ... */
    BUILD_CMAKE, /* -DCMAKE_CUDA_ARCHITECTURES="80-real;90-real" */
    BUILD_TORCH, /* TORCH_CUDA_ARCH_LIST="8.0;9.0" */
    BUILD_SYSTEM_COUNT
};

/* The setting, ready for a shell. It keeps those of the image's architectures that a toolkit of
 * CUDA 12 or later can build beside `sm`. */
void rebuild_add_setting(struct buffer *out, enum build_system system, const struct image *image,
                         unsigned sm);

/* Words to follow "rebuild it", such as " under CUDA 12.8 to 12.9, which cannot keep sm_35,".
 * Nothing where each toolkit of CUDA 12 and 13 builds it all. */
void rebuild_add_toolkits(struct buffer *out, const struct image *image, unsigned sm);
