/* The driver's own cache, as only this process can see it: with its user, mounts and HOME. */
#pragma once

#include <stdbool.h>

/* Writes the `driver_cache` record after a process's first slow load, and again, with the cache's
 * size, after the driver's first compile. */
void driver_cache_log(bool driver_compiled);
