/* The hooks that the engine handles. */
#include "shim/hooks/engine.h"
#include "shim/hooks/guard.h"
#include "shim/hooks/route.h"

/* NULL, with the guard left again, when the call is to go straight to call->real. */
static const struct core_api *enter(struct guard *guard, struct call *call, unsigned route)
{
    guard_enter(guard);
    call->real = route_resolve(route, call->caller);
    const struct core_api *core = call->real && !guard->is_nested ? engine_open() : NULL;
    if (!core)
        guard_leave(guard);
    return core;
}

// NOLINTBEGIN(bugprone-macro-parentheses): these arguments are lists in parentheses
#define DEFINE_HOOK(family, name, since, parameters, arguments)                         \
    family##_RESULT hook_##name parameters;                                             \
    family##_RESULT hook_##name parameters                                              \
    {                                                                                   \
        struct guard guard;                                                             \
        struct call call = {NULL, __builtin_return_address(0), #name};                  \
        const struct core_api *core = enter(&guard, &call, route_taken);                \
        if (!core)                                                                      \
            return call.real ? CALL_REAL(&call, name) arguments : family##_MISSING;     \
        family##_RESULT result = core->handle_##name(&call, UNPARENTHESISED arguments); \
        guard_leave(&guard);                                                            \
        return result;                                                                  \
    }
// NOLINTEND(bugprone-macro-parentheses)

CORE_HOOKS(DEFINE_HOOK)
