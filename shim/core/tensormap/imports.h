/* Brings libraries that link the driver directly to the watched hooks, which have no exports. */
#pragma once

/* Redirects the imports of every loaded object, if any was loaded since the last call. */
void imports_watch(void);
