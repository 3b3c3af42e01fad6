#include "shim/hooks/watched.h"

#include "common/base/array.h"
#include "common/base/library.h"
#include "shim/hooks/dlsym.h"
#include "shim/hooks/engine.h"
#include "shim/hooks/guard.h"
#include "shim/hooks/scope.h"

#include <dlfcn.h>
#include <stdlib.h>

static const struct {
    char symbol[30];
    uint16_t hook;
} watched[] = {
#define AS_WATCHED(family, name, ...) {#name, HOOK_##name},
    WATCHED_HOOKS(AS_WATCHED)};

bool watched_includes(enum hook hook)
{
    return hook >= watched[0].hook && hook <= watched[ARRAY_COUNT(watched) - 1].hook;
}

/* The engine reads the settings, but is not opened for one that is absent. */
bool watched_is_on(void)
{
    if (!getenv("JITLENS_CHECK"))
        return false;
    struct guard guard;
    guard_enter(&guard);
    const struct core_api *core = engine_open();
    guard_leave(&guard);
    return core && core->checks_tensor_maps();
}

enum hook watched_find_hook(const char *symbol)
{
    for (size_t i = 0; i < ARRAY_COUNT(watched); i++) {
        size_t length = strlen(watched[i].symbol);
        if (strncmp(symbol, watched[i].symbol, length) != 0)
            continue;
        const char *suffix = symbol + length;
        if (!*suffix || strcmp(suffix, "_ptsz") == 0 || strcmp(suffix, "_ptds") == 0)
            return watched_is_on() ? watched[i].hook : HOOK_COUNT;
    }
    return HOOK_COUNT;
}

void *watched_wrap_import(const struct object *importer, const char *symbol)
{
    enum hook hook = symbol[0] == 'c' && symbol[1] == 'u' ? watched_find_hook(symbol) : HOOK_COUNT;
    if (hook == HOOK_COUNT)
        return NULL;
    /* What comes before us is another interposer, or a stub that jumps through this very slot. */
    void *real = scope_find_after_us(symbol, NULL);
    if (real != dlsym_of_libc()(RTLD_DEFAULT, symbol))
        return NULL;
    if (!real)
        real = scope_find_in(importer, symbol, NULL);
    void *wrapped = real && library_pin(real) ? route_wrap(hook, real) : real;
    return wrapped == real ? NULL : wrapped;
}
