/* Tells whether a call to the dynamic loader would block. A thread holds the loader's lock while it
 * runs a library's constructors, and a constructor may be waiting for the thread that is in our
 * hook. So a hook checks here before it binds a library, and goes without if the loader is busy. */
#pragma once

#include <stdbool.h>

/* Whether another thread holds the lock now. False with a C library whose lock we cannot find. */
bool loader_is_busy(void);

/* Whether this thread holds it, as within a constructor. */
bool loader_is_ours(void);

/* Waits up to a second for the lock to be free, and gives whether it is. After one wait has timed
 * out, later calls return at once until they find the lock free. */
bool loader_wait(void);
