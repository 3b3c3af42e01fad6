/* glibc has no call that tries the loader's lock, so we read its owner. We never write to it. */
#include "common/host/loader.h"

#include "common/base/clock.h"
#include "common/host/object.h"

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

static const uint64_t patience_ns = NS_PER_S;
static const uint64_t pause_ns = NS_PER_MS / 5;

/* The thread that holds a recursive mutex; 0 if none does, and -1 if this is no such mutex. */
__attribute__((no_sanitize("thread"))) static long owner_of(const volatile pthread_mutex_t *mutex)
{
    return mutex->__data.__kind == PTHREAD_MUTEX_RECURSIVE ? mutex->__data.__owner : -1;
}

/* In ld.so's data, the loader's lock lies just before the lock of dl_iterate_phdr. This callback
 * runs under the latter, so we look for the last mutex that this thread holds. */
static int find_lock(struct dl_phdr_info *info, size_t size, void *found)
{
    (void)size;
    if (info->dlpi_addr != _r_debug.r_ldbase)
        return 0;
    long self = syscall(SYS_gettid);
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
         part++) {
        if (part->p_type != PT_LOAD || !(part->p_flags & PF_W))
            continue;
        uintptr_t start = info->dlpi_addr + part->p_vaddr;
        for (uintptr_t at = start + -start % alignof(pthread_mutex_t);
             at + 2 * sizeof(pthread_mutex_t) <= start + part->p_memsz;
             at += alignof(pthread_mutex_t)) {
            const pthread_mutex_t *pair = (const void *)at; // NOLINT(performance-no-int-to-ptr)
            if (owner_of(&pair[0]) >= 0 && owner_of(&pair[1]) == self)
                *(const pthread_mutex_t **)found = pair;
        }
    }
    return 1;
}

static long current_owner(void)
{
    static const pthread_mutex_t *_Atomic known;
    const pthread_mutex_t *lock = known;
    if (!lock && object_walk(find_lock, (void *)&lock))
        known = lock;
    return lock ? owner_of(lock) : 0;
}

bool loader_is_busy(void)
{
    long owner = current_owner();
    return owner > 0 && owner != syscall(SYS_gettid);
}

bool loader_is_ours(void)
{
    return current_owner() == syscall(SYS_gettid);
}

bool loader_wait(void)
{
    static atomic_bool has_timed_out;
    uint64_t deadline_ns = clock_monotonic_ns() + (has_timed_out ? 0 : patience_ns);
    bool is_busy;
    while ((is_busy = loader_is_busy()) && clock_monotonic_ns() < deadline_ns)
        clock_sleep_ns(pause_ns);
    has_timed_out = is_busy;
    return !is_busy;
}
