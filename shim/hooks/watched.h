/* Finds the hooks of WATCHED_HOOKS, which observe kernel launches and copies. They are not
 * exported, so that they cost nothing unless JITLENS_CHECK=tensormap is set. */
#pragma once

#include "shim/hooks/route.h"

bool watched_includes(enum hook hook);

/* The watched hook for the driver's `symbol`, or HOOK_COUNT. */
enum hook watched_find_hook(const char *symbol);

/* See preload_api.watch_import. */
void *watched_wrap_import(const struct object *importer, const char *symbol);
