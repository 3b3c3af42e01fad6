/* The hook on cuGetProcAddress, by which the CUDA runtime fetches every driver function. */
#include "shim/hooks/engine.h"
#include "shim/hooks/guard.h"
#include "shim/hooks/route.h"
#include "shim/hooks/watched.h"

#include <string.h>

/* The first version of the function ignores the last argument. */
typedef CUresult getter(const char *symbol, void **function, int version, cuuint64_t flags,
                        CUdriverProcAddressQueryResult *status);

static const struct {
    char name[36];
    int since;
} signatures[HOOK_COUNT] = {
#define HOOK_AS_SIGNATURE(family, name, since, ...) {#name, since},
    HOOKS(HOOK_AS_SIGNATURE)};

static bool is_version_of(const char *name, const char *symbol)
{
    size_t length = strlen(symbol);
    return strncmp(name, symbol, length) == 0 && (name[length] == '\0' || name[length] == '_');
}

/* The CUDA version that gives the signature which `hook` expects, or 0 not to hook it. */
static int known_version(enum hook hook, int version, cuuint64_t flags)
{
    enum {
        PER_THREAD_STREAMS_SINCE = 7000
    };
    int since = signatures[hook].since;
    if (!watched_includes(hook))
        return since;
    if (!engine_wants_watched_hooks())
        return 0;
    bool is_per_thread = flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM &&
                         version >= PER_THREAD_STREAMS_SINCE;
    return is_per_thread && since < PER_THREAD_STREAMS_SINCE ? PER_THREAD_STREAMS_SINCE : since;
}

/* A name's signature depends on the CUDA version, which may be newer than this code. So we wrap a
 * function only if the driver gives the same address for a version that we know. */
static void *wrap(getter *real, const char *symbol, void *function, int version, cuuint64_t flags)
{
    for (enum hook hook = HOOK_COUNT; hook-- > 0;) {
        bool is_named = is_version_of(signatures[hook].name, symbol);
        int since = is_named ? known_version(hook, version, flags) : 0;
        void *known = NULL;
        if (since && since <= version && real(symbol, &known, since, flags, NULL) == CUDA_SUCCESS &&
            known == function)
            return route_wrap(hook, function);
    }
    return function;
}

static CUresult get(getter *real, const char *symbol, void **function, int version,
                    cuuint64_t flags, CUdriverProcAddressQueryResult *status)
{
    if (!real)
        return DRIVER_MISSING;
    CUresult result = real(symbol, function, version, flags, status);
    if (result != CUDA_SUCCESS || !symbol || !function || !*function)
        return result;

    struct guard guard;
    guard_enter(&guard);
    void *wrapped = wrap(real, symbol, *function, version, flags);
    if (wrapped != *function && !engine_is_off())
        *function = wrapped;
    guard_leave(&guard);
    return result;
}

getter hook_cuGetProcAddress_v2;
CUresult hook_cuGetProcAddress_v2(const char *symbol, void **function, int version,
                                  cuuint64_t flags, CUdriverProcAddressQueryResult *status)
{
    getter *real = guard_resolve(route_taken, __builtin_return_address(0));
    return get(real, symbol, function, version, flags, status);
}

CUresult hook_cuGetProcAddress(const char *symbol, void **function, int version, cuuint64_t flags);
CUresult hook_cuGetProcAddress(const char *symbol, void **function, int version, cuuint64_t flags)
{
    getter *real = guard_resolve(route_taken, __builtin_return_address(0));
    return get(real, symbol, function, version, flags, NULL);
}
