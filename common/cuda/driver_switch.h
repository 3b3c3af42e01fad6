/* The driver's on-or-off variables, such as CUDA_FORCE_PTX_JIT. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>

/* As the driver reads a value: " 1" and "01" are on; "2", "true" and NULL are not. */
static inline bool driver_switch_is_on(const char *value)
{
    return value && strtol(value, NULL, 10) == 1;
}
