#include "shim/hooks/route.h"

#include "common/base/array.h"
#include "common/host/library.h"
#include "common/host/loader.h"
#include "common/host/object.h"
#include "shim/hooks/scope.h"

#include <stdatomic.h>
#include <stdlib.h>

/* Arrays rather than pointers, which every process would have to relocate as it starts. */
static const struct {
    char symbol[40];
    char version[22];
    uint16_t hook;
} exports[] = {
#define EXPORT(hook, symbol, version) {#symbol, #version, HOOK_##hook},
#define EXPORT_HOOK(family, name, ...) family##_EXPORTS(EXPORT, name)
    HOOKS(EXPORT_HOOK)};

/* What an export leads to, for callers between two addresses. Never freed. */
struct binding {
    const struct binding *next;
    uintptr_t callers_start, callers_end;
    void *real;
};

static const struct binding *_Atomic bindings[ARRAY_COUNT(exports)];

THREAD_LOCAL unsigned route_taken;

/* Shared with entry.S. */
extern char route_thunks[];
extern const int32_t route_export_offsets[], route_hook_offsets[];
void *_Atomic route_thunk_hooks[ROUTE_THUNK_COUNT];

static void *_Atomic thunk_reals[ROUTE_THUNK_COUNT];
static atomic_uint thunks_claimed;

static void remember(unsigned export, struct binding found)
{
    struct binding *binding = malloc(sizeof(*binding));
    if (!binding)
        return;
    *binding = found;
    binding->next = bindings[export];
    while (!atomic_compare_exchange_weak(&bindings[export], &binding->next, binding))
        continue;
}

/* As the loader would: the global scope, then the caller's own. So two plug-ins may each reach
 * their own copy of a library. */
static void *bind_export(unsigned export, const char *version, const void *caller)
{
    const char *symbol = exports[export].symbol;
    struct binding binding = {.callers_end = UINTPTR_MAX};
    binding.real = scope_find_after_us(symbol, version);
    if (!binding.real) {
        struct object object = {.start = (uintptr_t)caller, .end = (uintptr_t)caller + 1};
        if (object_find(caller, &object))
            binding.real = scope_find_in(&object, symbol, version);
        binding.callers_start = object.start;
        binding.callers_end = object.end;
    }
    /* After a tail call, or through a pointer, the return address is not the caller's. */
    if (!binding.real)
        binding.real = scope_find_anywhere(symbol, version);
    if (binding.real && library_pin(binding.real))
        remember(export, binding);
    return binding.real;
}

/* While the loader is busy we cannot pin a library, so what we find then is not remembered. */
static void *find_export(unsigned export, const void *caller)
{
    const char *version = exports[export].version;
    if (strcmp(version, "UNVERSIONED") == 0)
        version = NULL;
    size_t count = 0;
    void *first =
        loader_is_busy() ? scope_find_by_tables(exports[export].symbol, version, &count) : NULL;
    return first && (count == 1 || !loader_wait()) ? first : bind_export(export, version, caller);
}

void *route_resolve(unsigned route, const void *caller)
{
    if (route >= ARRAY_COUNT(exports))
        return thunk_reals[route - ARRAY_COUNT(exports)];
    for (const struct binding *binding = bindings[route]; binding; binding = binding->next)
        if ((uintptr_t)caller >= binding->callers_start && (uintptr_t)caller < binding->callers_end)
            return binding->real;
    return find_export(route, caller);
}

bool route_find_at(const void *address, unsigned *route)
{
    intptr_t offset = (intptr_t)((uintptr_t)address - (uintptr_t)route_thunks);
    if (offset >= 0) {
        *route = (unsigned)(ARRAY_COUNT(exports) + (size_t)offset / ROUTE_THUNK_BYTES);
        return offset < ROUTE_THUNK_COUNT * ROUTE_THUNK_BYTES;
    }
    for (*route = 0; *route < ARRAY_COUNT(exports) && offset >= route_export_offsets[*route];
         ++*route)
        if (offset == route_export_offsets[*route])
            return true;
    return false;
}

enum hook route_find_hook(const char *symbol)
{
    for (size_t i = 0; i < ARRAY_COUNT(exports); i++)
        if (strcmp(exports[i].symbol, symbol) == 0)
            return exports[i].hook;
    return HOOK_COUNT;
}

/* Libraries such as cuew export variables under the driver's names, which we must not wrap. */
static bool is_foreign_code(const void *address)
{
    struct object object;
    if (!object_find(address, &object))
        return true;
    return !scope_is_ours(&object) && object_segment(&object, PT_LOAD, address)->p_flags & PF_X;
}

void *route_wrap(enum hook hook, void *real)
{
    void *target = (char *)&route_hook_offsets[hook] + route_hook_offsets[hook];
    size_t index = 0;
    for (size_t count = thunks_claimed; index < count && index < ROUTE_THUNK_COUNT; index++)
        if (route_thunk_hooks[index] == target && thunk_reals[index] == real)
            return route_thunks + index * ROUTE_THUNK_BYTES;

    if (index == ROUTE_THUNK_COUNT || !is_foreign_code(real))
        return real;
    index = thunks_claimed++;
    if (index >= ROUTE_THUNK_COUNT)
        return real;
    thunk_reals[index] = real;
    route_thunk_hooks[index] = target;
    return route_thunks + index * ROUTE_THUNK_BYTES;
}
