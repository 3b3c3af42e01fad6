/* The ways to WATCHED_HOOKS. They have no exports, and exist only under JITLENS_CHECK=tensormap. */
#pragma once

#include "shim/hooks/route.h"

bool watched_includes(enum hook hook);

/* Whether the setting is on. Leaves errno and dlerror alone. */
bool watched_is_on(void);

/* The hook for the driver's `symbol` if the setting is on; else HOOK_COUNT. */
enum hook watched_find_hook(const char *symbol);

/* See preload_api.watch_import. */
void *watched_wrap_import(const struct object *importer, const char *symbol);
