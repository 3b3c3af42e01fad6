#include "shim/hooks/registry.h"

#include "common/base/array.h"
#include "common/base/clock.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

static struct waiting {
    void **handle;
    struct registration registration;
} * waiting;
static size_t waiting_count;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void lock(void)
{
    fork_hold();
    pthread_mutex_lock(&mutex);
}

static void unlock(void)
{
    pthread_mutex_unlock(&mutex);
    fork_allow();
}

static void reset_lock(void)
{
    pthread_mutex_init(&mutex, NULL);
}

__attribute__((constructor)) static void survive_fork(void)
{
    fork_call_in_child(reset_lock);
}

/* Searches from the end: kernels register right after their image, and images leave in reverse. */
static struct waiting *find(void **handle)
{
    for (size_t i = waiting_count; i-- > 0;)
        if (waiting[i].handle == handle)
            return &waiting[i];
    return NULL;
}

void registry_add(void **handle, const void *wrapper)
{
    int error = errno;
    lock();
    struct waiting *added = ARRAY_PUSH(waiting, waiting_count);
    if (added)
        *added = (struct waiting){handle, {.wrapper = wrapper, .time_us = clock_unix_us()}};
    unlock();
    errno = error;
}

void registry_count_kernel(void **handle)
{
    lock();
    struct waiting *image = find(handle);
    if (image)
        image->registration.kernel_count++;
    unlock();
}

void registry_remove(void **handle)
{
    lock();
    struct waiting *image = find(handle);
    if (image)
        memmove(image, image + 1, (size_t)(waiting + --waiting_count - image) * sizeof(*image));
    unlock();
}

void registry_take(void (*visit)(const struct registration *, void *), void *context)
{
    lock();
    for (size_t i = 0; i < waiting_count; i++)
        visit(&waiting[i].registration, context);
    waiting_count = 0;
    unlock();
}
