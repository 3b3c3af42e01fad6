/* The architectures of GPUs, by the names that people and nvidia-smi give them. */
#pragma once

#include "common/base/view.h"

/* If *text starts with a name such as "h100", "RTX 4090" or "NVIDIA A100-SXM4-80GB", takes that off
 * and gives its architecture, such as "sm_90". Else NULL. */
const char *gpu_names_take(struct view *text);
