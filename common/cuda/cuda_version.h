/* Releases of CUDA, counted as cuDriverGetVersion counts them. */
#pragma once

#include <stdio.h>

struct cuda_version_text {
    char text[16];
};

/* "13.0" for 13000. */
static inline struct cuda_version_text cuda_version_text(unsigned version)
{
    struct cuda_version_text result;
    snprintf(result.text, sizeof(result.text), "%u.%u", version / 1000, version % 1000 / 10);
    return result;
}
