/* Finds a symbol as the loader would without us. `version` may be NULL. Nothing here finds one of
 * our own hooks or leaves a message in dlerror. */
#pragma once

#include "common/base/object.h"

bool scope_is_ours(const struct object *object);

/* In the global scope, behind this library. */
void *scope_find_after_us(const char *symbol, const char *version);

/* In `object` and its dependencies. */
void *scope_find_in(const struct object *object, const char *symbol, const char *version);

/* In the first loaded library whose scope has it. */
void *scope_find_anywhere(const char *symbol, const char *version);

/* What dlsym(RTLD_NEXT) gives `caller`, provided that it comes before us; else NULL. */
void *scope_find_after(const struct object *caller, const char *symbol);
