/* Redirects the calls that one library makes to others, through its global offset table. */
#pragma once

#include "common/base/object.h"

/* Gives what the library is to call in place of `symbol`, or NULL to leave it. */
typedef void *got_chooser(const char *symbol, void *context);

/* Offers each imported symbol to `choose`. A replacement must call the C library itself: the old
 * slot may be an unresolved stub, which would put itself back. Callers take turns on one object.
 * False when a slot could not be written. */
bool got_redirect(const struct object *object, got_chooser *choose, void *context);
