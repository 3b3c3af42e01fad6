/* Opens the engine at the first GPU call, so that other processes never pay for loading it. */
#pragma once

#include "shim/api/api.h"

/* The engine's handlers, or NULL when jitlens is off or the engine cannot be opened, as while
 * another thread keeps the loader busy. */
const struct engine_api *engine_open(void);

/* The same. If it fails for a compiler's call, it sets preload_api.has_missed_compiler. */
const struct engine_api *engine_open_for(const struct call *call);

/* NULL unless an earlier call has opened it. */
const struct engine_api *engine_if_open(void);

/* Whether it is known, without opening the engine, that every call is to pass untouched. */
bool engine_is_off(void);

/* Whether JITLENS_CHECK=tensormap is set. Leaves errno and dlerror alone. */
bool engine_wants_watched_hooks(void);
