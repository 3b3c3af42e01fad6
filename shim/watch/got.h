/* Redirects the calls that one library makes to others, through its global offset table. */
#pragma once

#include "common/host/object.h"

/* Returns what the library is to call in place of `symbol`, or NULL to leave it. */
typedef void *got_chooser(const char *symbol, void *context);

/* Offers each imported symbol to `choose`. A replacement must not call the slot's old value, which
 * may be a lazy-binding stub that would overwrite the slot. Not for two threads on one object at
 * once. False if a slot could not be written. */
bool got_redirect(const struct object *object, got_chooser *choose, void *context);
