#include "common/base/object.h"

#include <dlfcn.h>
#include <pthread.h>

/* glibc does not reset the lock of dl_iterate_phdr in a child, whose next dlopen would hang. So a
 * fork waits for our walks. Neither side waits long: the other may be held up by the host. */
static const pthread_rwlock_t open_gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static pthread_rwlock_t gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static _Thread_local bool closed_gate;

static bool lock_gate(int (*lock)(pthread_rwlock_t *, const struct timespec *))
{
    struct timespec deadline = {0};
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    return lock(&gate, &deadline) == 0;
}

static void before_fork(void)
{
    closed_gate = lock_gate(pthread_rwlock_timedwrlock);
}

static void after_fork_in_parent(void)
{
    if (closed_gate)
        pthread_rwlock_unlock(&gate);
}

static void after_fork_in_child(void)
{
    gate = open_gate;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

int object_walk(int (*visit)(struct dl_phdr_info *, size_t, void *), void *context)
{
    bool locked = lock_gate(pthread_rwlock_timedrdlock);
    int result = dl_iterate_phdr(visit, context);
    if (locked)
        pthread_rwlock_unlock(&gate);
    return result;
}

static int read_load_count(struct dl_phdr_info *info, size_t size, void *count)
{
    (void)size;
    *(uint64_t *)count = info->dlpi_adds;
    return 1;
}

uint64_t object_load_count(void)
{
    uint64_t count = 0;
    object_walk(read_load_count, &count);
    return count;
}

struct search {
    const void *address;
    struct object *found;
};

const ElfW(Phdr) * object_segment(const struct object *object, uint32_t type, const void *address)
{
    for (size_t i = 0; i < object->header_count; i++) {
        const ElfW(Phdr) *header = &object->headers[i];
        uintptr_t offset = (uintptr_t)address - object->base - header->p_vaddr;
        if (header->p_type == type && offset < header->p_memsz)
            return header;
    }
    return NULL;
}

static void measure(struct object *object)
{
    object->start = UINTPTR_MAX;
    for (size_t i = 0; i < object->header_count; i++) {
        const ElfW(Phdr) *header = &object->headers[i];
        uintptr_t start = object->base + header->p_vaddr;
        if (header->p_type == PT_LOAD && start < object->start)
            object->start = start;
        if (header->p_type == PT_LOAD && start + header->p_memsz > object->end)
            object->end = start + header->p_memsz;
    }
}

static int visit_object(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    const struct search *search = context;
    struct object object = {.name = info->dlpi_name,
                            .base = info->dlpi_addr,
                            .headers = info->dlpi_phdr,
                            .header_count = info->dlpi_phnum};
    if ((uintptr_t)search->address < object.base ||
        !object_segment(&object, PT_LOAD, search->address))
        return 0;
    measure(&object);
    *search->found = object;
    return 1;
}

bool object_find(const void *address, struct object *object)
{
    return object_walk(visit_object, &(struct search){address, object}) != 0;
}

void *object_open(const struct object *object)
{
    void *handle = dlopen(*object->name ? object->name : NULL, RTLD_LAZY | RTLD_NOLOAD);
    if (!handle)
        dlerror();
    return handle;
}

uintptr_t object_dynamic_value(const struct object *object, int64_t tag)
{
    for (size_t i = 0; i < object->header_count; i++) {
        if (object->headers[i].p_type != PT_DYNAMIC)
            continue;
        const ElfW(Dyn) *entry = object_memory(object, object->headers[i].p_vaddr);
        for (; entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag == tag)
                return entry->d_un.d_val;
    }
    return 0;
}

/* The loader has relocated the dynamic section's addresses, unless that section is read-only. */
const void *object_dynamic_address(const struct object *object, int64_t tag)
{
    uintptr_t address = object_dynamic_value(object, tag);
    if (address == 0)
        return NULL;
    return object_memory(object, address >= object->start ? address - object->base : address);
}
