/* The modules and libraries that are loaded now: their look-ups, and their unloading. */
#pragma once

#include "common/cache/entry.h"
#include "shim/core/notice.h"

/* Takes over *served, which the driver may read until the handle is unloaded. */
void loaded_add(const void *handle, uint64_t load_id, bool is_library, struct entry *served,
                struct notice_subject subject);
