/* Defines a hook for each function that the engine handles. It forwards the call to the engine, or
 * to the real function if the engine is off or the call is our own. */
#include "shim/hooks/engine.h"
#include "shim/hooks/guard.h"
#include "shim/hooks/route.h"

/* NULL, with the guard left again, when the call is to go straight to call->real. */
static const struct engine_api *enter(struct guard *guard, struct call *call, unsigned route)
{
    guard_enter(guard);
    call->real = route_resolve(route, call->caller);
    const struct engine_api *engine =
        call->real && !guard->is_nested ? engine_open_for(call) : NULL;
    if (!engine)
        guard_leave(guard);
    return engine;
}

// NOLINTBEGIN(bugprone-macro-parentheses): these arguments are lists in parentheses
#define DEFINE_HOOK(family, name, since, parameters, arguments)                           \
    family##_RESULT hook_##name parameters;                                               \
    family##_RESULT hook_##name parameters                                                \
    {                                                                                     \
        struct guard guard;                                                               \
        struct call call = {NULL, __builtin_return_address(0), #name};                    \
        const struct engine_api *engine = enter(&guard, &call, route_taken);              \
        if (!engine)                                                                      \
            return call.real ? CALL_REAL(&call, name) arguments : family##_MISSING;       \
        family##_RESULT result = engine->handle_##name(&call, UNPARENTHESISED arguments); \
        guard_leave(&guard);                                                              \
        return result;                                                                    \
    }
// NOLINTEND(bugprone-macro-parentheses)

ENGINE_HOOKS(DEFINE_HOOK)
