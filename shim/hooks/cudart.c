/* The hooks on the calls by which a program registers its images with a shared CUDA runtime. */
#include "shim/hooks/engine.h"
#include "shim/hooks/guard.h"
#include "shim/hooks/registry.h"
#include "shim/hooks/route.h"

typedef void **register_image(void *wrapper);
typedef void register_function(void **handle, const char *stub, char *device_function,
                               const char *name, int thread_limit, void *thread, void *block,
                               void *block_size, void *grid_size, int *warp_size);
typedef void unregister_image(void **handle);

register_image hook___cudaRegisterFatBinary;
register_function hook___cudaRegisterFunction;
unregister_image hook___cudaUnregisterFatBinary;

void **hook___cudaRegisterFatBinary(void *wrapper)
{
    register_image *real = guard_resolve(route_taken, __builtin_return_address(0));
    void **handle = real ? real(wrapper) : NULL;
    if (handle)
        registry_add(handle, wrapper);
    return handle;
}

void hook___cudaRegisterFunction(void **handle, const char *stub, char *device_function,
                                 const char *name, int thread_limit, void *thread, void *block,
                                 void *block_size, void *grid_size, int *warp_size)
{
    register_function *real = guard_resolve(route_taken, __builtin_return_address(0));
    registry_count_kernel(handle);
    if (real)
        real(handle, stub, device_function, name, thread_limit, thread, block, block_size,
             grid_size, warp_size);
}

/* Registrations are logged at the next load, so those after the last load must be logged here. */
static void log_registrations(void)
{
    const struct engine_api *engine = engine_if_open();
    if (!engine)
        return;
    struct guard guard;
    guard_enter(&guard);
    if (!guard.is_nested)
        engine->before_unregister();
    guard_leave(&guard);
}

void hook___cudaUnregisterFatBinary(void **handle)
{
    unregister_image *real = guard_resolve(route_taken, __builtin_return_address(0));
    log_registrations();
    registry_remove(handle);
    if (real)
        real(handle);
}
