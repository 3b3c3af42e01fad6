/* The dladdr hooks. Programs find the folder of the driver or of NVRTC by asking where one of its
 * functions lies, so the address of one of our hooks must answer as the real function does. */
#include "shim/hooks/guard.h"
#include "shim/hooks/libc_dlsym.h"
#include "shim/hooks/route.h"

#include <dlfcn.h>

static void *next_function(void *_Atomic *kept, const char *name)
{
    if (!*kept) {
        struct guard guard;
        guard_enter(&guard);
        *kept = dlsym_of_libc()(RTLD_NEXT, name);
        guard_leave(&guard);
    }
    return *kept;
}

static const void *real_address(const void *address, const void *caller)
{
    unsigned route;
    const void *real = route_find_at(address, &route) ? guard_resolve(route, caller) : NULL;
    return real ? real : address;
}

__attribute__((visibility("default"))) int dladdr(const void *address, Dl_info *info)
{
    static void *_Atomic kept;
    __typeof__(dladdr) *next = next_function(&kept, "dladdr");
    return next ? next(real_address(address, __builtin_return_address(0)), info) : 0;
}

__attribute__((visibility("default"))) int dladdr1(const void *address, Dl_info *info, void **extra,
                                                   int flags)
{
    static void *_Atomic kept;
    __typeof__(dladdr1) *next = next_function(&kept, "dladdr1");
    return next ? next(real_address(address, __builtin_return_address(0)), info, extra, flags) : 0;
}
