/* The tensor maps that were encoded lately, known by their content. */
#pragma once

#include "common/base/view.h"

/* A new map may take the place of an earlier one. */
void maps_remember(const void *map);

/* Whether any was ever remembered. */
bool maps_exist(void);

/* The first offset from `start`, in steps of 8, at which `bytes` holds a map; else bytes.size. */
size_t maps_find(struct view bytes, size_t start);
