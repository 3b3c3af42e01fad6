/* Remembers recently encoded tensor maps, to recognise their bytes in copies and launches. */
#pragma once

#include "common/base/view.h"

/* Once the table is full, a new map replaces the oldest. */
void maps_remember(const void *map);

/* Whether any was ever remembered. */
bool maps_exist(void);

/* The first offset from `start`, in steps of 8, at which `bytes` holds a map; else bytes.size. */
size_t maps_find(struct view bytes, size_t start);
