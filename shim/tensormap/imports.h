/* Copies and launches have no exported hooks, so we redirect the imports of their callers. */
#pragma once

/* Redirects the imports of every loaded object, if any was loaded since the last call. */
void imports_watch(void);
