/* Tells the functions that a later NVRTC adds from those that we know. */
#pragma once

#include "common/base/array.h"
#include "shim/api/nvrtc_hooks.h"

#include <string.h>

static inline bool nvrtc_symbol_is_unknown(const char *symbol)
{
#define NVRTC_HOOK_NAME(family, name, ...) #name,
    static const char known[][32] = {NVRTC_HOOKS(NVRTC_HOOK_NAME) NVRTC_INDIFFERENT_FUNCTIONS};
    if (strncmp(symbol + strspn(symbol, "_"), "nvrtc", strlen("nvrtc")) != 0)
        return false;
    for (size_t i = 0; i < ARRAY_COUNT(known); i++)
        if (strcmp(symbol, known[i]) == 0)
            return false;
    return true;
}
