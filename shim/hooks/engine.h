/* Opens the engine, so that processes without GPU work never pay for it or its dependencies. */
#pragma once

#include "shim/core/api.h"

/* The engine's handlers, or NULL when jitlens is off or the engine cannot be opened. */
const struct core_api *engine_open(void);

/* NULL unless an earlier call has opened it. */
const struct core_api *engine_if_open(void);

/* Whether it is known, without opening the engine, that every call is to pass untouched. */
bool engine_is_off(void);
