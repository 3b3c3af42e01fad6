/* Results that the store had no room for. Compiling them again in each run would be slower than no
 * jitlens at all, since the driver's own cache would never fill. */
#pragma once

#include "common/base/digest.h"
#include "common/base/reason.h"
#include "common/cache/entry.h"

/* Remembers the size of `result`, which could not be stored under `key`. */
void unstored_note(struct digest key, const struct entry *result);

/* Why the result that was noted for `key` would still not fit; else REASON_NONE. */
enum reason unstored_check(struct digest key);
