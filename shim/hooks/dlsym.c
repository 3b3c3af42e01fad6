/* The C half of the dlsym hook; entry.S has the other. Sanitizers and allocators call dlsym while
 * they set themselves up. So this file is never instrumented, and calls nothing but the loader
 * unless a name looks like one of NVIDIA's. */
#include "shim/api/nvrtc_symbols.h"
#include "shim/hooks/engine.h"
#include "shim/hooks/jit_signal.h"
#include "shim/hooks/libc_dlsym.h"
#include "shim/hooks/route.h"
#include "shim/hooks/scope.h"
#include "shim/hooks/watched.h"

#include <dlfcn.h>
#include <errno.h>

/* Called from entry.S. Gives dlsym's result, or NULL to leave the call to dlsym_next. */
void *dlsym_intercept(void *handle, const char *symbol, const void *caller);

/* The next dlsym in the search order, which may be another interposer's. */
dlsym_function *_Atomic dlsym_next;

static bool may_be_hooked(const char *symbol)
{
    if (symbol[0] == '_' && symbol[1] == '_')
        symbol += 2;
    return (symbol[0] == 'c' && symbol[1] == 'u') || (symbol[0] == 'n' && symbol[1] == 'v');
}

/* What dlsym would give `caller` without us. NULL if that is nothing, or we cannot work it out. */
static void *find_real(void *handle, const char *symbol, const void *caller)
{
    if (handle != RTLD_DEFAULT && handle != RTLD_NEXT)
        return dlsym_next(handle, symbol);

    struct object object;
    if (!object_find(caller, &object))
        return NULL;
    if (handle == RTLD_NEXT)
        return scope_find_after(&object, symbol);
    void *global = dlsym_next(RTLD_DEFAULT, symbol);
    return global ? global : scope_find_in(&object, symbol, NULL);
}

static bool lies_in_nvrtc(const void *address)
{
    struct object object;
    return object_find(address, &object) && strstr(basename(object.name), "libnvrtc");
}

static enum hook find_hook(const char *symbol)
{
    enum hook hook = nvrtc_symbol_is_unknown(symbol) ? HOOK_nvrtcUnknown : route_find_hook(symbol);
    if (hook != HOOK_COUNT)
        return hook;
    hook = watched_find_hook(symbol);
    return hook != HOOK_COUNT && engine_wants_watched_hooks() ? hook : HOOK_COUNT;
}

static void *wrap(void *handle, const char *symbol, const void *caller)
{
    enum hook hook = find_hook(symbol);
    bool is_jit_entry = hook == HOOK_COUNT && strcmp(symbol, JIT_SIGNAL_SYMBOL) == 0;
    if ((hook == HOOK_COUNT && !is_jit_entry) || engine_is_off())
        return NULL;
    void *real = find_real(handle, symbol, caller);
    if (!real || (hook == HOOK_nvrtcUnknown && !lies_in_nvrtc(real)))
        return NULL;
    return is_jit_entry ? jit_signal_wrap(real) : route_wrap(hook, real);
}

void *dlsym_intercept(void *handle, const char *symbol, const void *caller)
{
    if (!dlsym_next)
        dlsym_next = (dlsym_function *)dlsym_of_libc()(RTLD_NEXT, "dlsym");
    if (!symbol || !may_be_hooked(symbol))
        return NULL;
    int error = errno;
    void *wrapped = wrap(handle, symbol, caller);
    errno = error;
    return wrapped;
}
