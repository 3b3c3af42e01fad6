#include "shim/hooks/registry.h"

#include "common/base/array.h"
#include "common/base/clock.h"
#include "shim/hooks/engine.h"
#include "shim/hooks/guard.h"
#include "shim/hooks/route.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

typedef void **register_image(void *wrapper);
typedef void register_function(void **handle, const char *stub, char *device_function,
                               const char *name, int thread_limit, void *thread, void *block,
                               void *block_size, void *grid_size, int *warp_size);
typedef void unregister_image(void **handle);

register_image hook___cudaRegisterFatBinary;
register_function hook___cudaRegisterFunction;
unregister_image hook___cudaUnregisterFatBinary;

static struct waiting {
    void **handle;
    struct registration registration;
} * waiting;
static size_t waiting_count;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void lock(void)
{
    pthread_mutex_lock(&mutex);
}

static void unlock(void)
{
    pthread_mutex_unlock(&mutex);
}

__attribute__((constructor)) static void survive_fork(void)
{
    pthread_atfork(lock, unlock, unlock);
}

/* From the end: functions follow their image, and libraries unregister in reverse. */
static struct waiting *find(void **handle)
{
    for (size_t i = waiting_count; i-- > 0;)
        if (waiting[i].handle == handle)
            return &waiting[i];
    return NULL;
}

void **hook___cudaRegisterFatBinary(void *wrapper)
{
    register_image *real = guard_resolve(route_taken, __builtin_return_address(0));
    void **handle = real ? real(wrapper) : NULL;
    int error = errno;
    lock();
    struct waiting *added = handle ? ARRAY_PUSH(waiting, waiting_count) : NULL;
    if (added)
        *added = (struct waiting){handle, {.wrapper = wrapper, .time_us = clock_unix_us()}};
    unlock();
    errno = error;
    return handle;
}

void hook___cudaRegisterFunction(void **handle, const char *stub, char *device_function,
                                 const char *name, int thread_limit, void *thread, void *block,
                                 void *block_size, void *grid_size, int *warp_size)
{
    register_function *real = guard_resolve(route_taken, __builtin_return_address(0));
    lock();
    struct waiting *image = find(handle);
    if (image)
        image->registration.kernel_count++;
    unlock();
    if (real)
        real(handle, stub, device_function, name, thread_limit, thread, block, block_size,
             grid_size, warp_size);
}

/* A library that came after the last load would otherwise never reach the log. */
static void log_waiting(void)
{
    const struct core_api *engine = engine_if_open();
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
    log_waiting();
    unregister_image *real = guard_resolve(route_taken, __builtin_return_address(0));
    lock();
    struct waiting *image = find(handle);
    if (image)
        memmove(image, image + 1, (size_t)(waiting + --waiting_count - image) * sizeof(*image));
    unlock();
    if (real)
        real(handle);
}

void registry_take(void (*visit)(const struct registration *, void *), void *context)
{
    lock();
    for (size_t i = 0; i < waiting_count; i++)
        visit(&waiting[i].registration, context);
    waiting_count = 0;
    unlock();
}
