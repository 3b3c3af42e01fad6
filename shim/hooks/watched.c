#include "shim/hooks/watched.h"

#include "common/base/array.h"
#include "common/host/library.h"
#include "shim/hooks/libc_dlsym.h"
#include "shim/hooks/scope.h"

#include <dlfcn.h>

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

enum hook watched_find_hook(const char *symbol)
{
    for (size_t i = 0; i < ARRAY_COUNT(watched); i++) {
        size_t length = strlen(watched[i].symbol);
        if (strncmp(symbol, watched[i].symbol, length) != 0)
            continue;
        const char *suffix = symbol + length;
        if (!*suffix || strcmp(suffix, "_ptsz") == 0 || strcmp(suffix, "_ptds") == 0)
            return watched[i].hook;
    }
    return HOOK_COUNT;
}

void *watched_wrap_import(const struct object *importer, const char *symbol)
{
    enum hook hook = symbol[0] == 'c' && symbol[1] == 'u' ? watched_find_hook(symbol) : HOOK_COUNT;
    if (hook == HOOK_COUNT)
        return NULL;
    /* A definition ahead of ours is another interposer or a PLT stub, which we leave alone. */
    void *real = scope_find_after_us(symbol, NULL);
    if (real != dlsym_of_libc()(RTLD_DEFAULT, symbol))
        return NULL;
    if (!real)
        real = scope_find_in(importer, symbol, NULL);
    void *wrapped = real && library_pin(real) ? route_wrap(hook, real) : real;
    return wrapped == real ? NULL : wrapped;
}
