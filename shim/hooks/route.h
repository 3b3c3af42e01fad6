/* Finds the real function for a hooked call. A call enters by a route: either a symbol that we
 * export, or a thunk, whose address we handed out from dlsym or cuGetProcAddress.
 *
 * Each route is a few instructions in entry.S, which store its number in route_taken and jump to
 * the hook. Exports are numbered first, in the order of the hook list, and thunks after them. */
#pragma once

#include "shim/api/hook_list.h"

#define ROUTE_THUNK_COUNT 1024
#define ROUTE_THUNK_BYTES 16

#ifndef __ASSEMBLER__

#include "shim/api/api.h"

#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

#define HOOK_AS_ENUM(family, name, ...) HOOK_##name,
enum hook {
    HOOKS(HOOK_AS_ENUM) HOOK_COUNT
};

/* A hook reads this before it calls anything. */
extern THREAD_LOCAL unsigned route_taken;

/* The function that `caller` would have reached by this route, or NULL if there is none. It may
 * change errno and dlerror. */
void *route_resolve(unsigned route, const void *caller);

/* False unless `address` is that of an export or a thunk. */
bool route_find_at(const void *address, unsigned *route);

/* The hook that the exported `symbol` stands for, or HOOK_COUNT. */
enum hook route_find_hook(const char *symbol);

/* A thunk that calls `hook` with `real` as its real function. It gives `real` itself if that is our
 * own code or no code at all, or if the thunks are used up. */
void *route_wrap(enum hook hook, void *real);

#endif
