/* Finds a symbol as the loader would without us. `version` may be NULL. Nothing here finds one of
 * our own hooks or leaves a message in dlerror. */
#pragma once

#include "common/host/object.h"

bool scope_is_ours(const struct object *object);

/* In the global scope, after this library. */
void *scope_find_after_us(const char *symbol, const char *version);

/* In `object` and its dependencies. */
void *scope_find_in(const struct object *object, const char *symbol, const char *version);

/* In the first loaded library whose scope has it. */
void *scope_find_anywhere(const char *symbol, const char *version);

/* In the first library after this one that defines it, whatever its scope; *count is how many do.
 * It reads the symbol tables itself, so unlike the others it works while the loader is busy. */
void *scope_find_by_tables(const char *symbol, const char *version, size_t *count);

/* What dlsym(RTLD_NEXT) gives `caller`, if `caller` was loaded before us; else NULL. */
void *scope_find_after(const struct object *caller, const char *symbol);
