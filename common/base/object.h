/* Executables and libraries: those loaded in this process, and their identity on disk. */
#pragma once

#include "common/base/view.h"

#include <link.h>

/* Valid while the object stays loaded. */
struct object {
    const char *name; /* As the loader knows it; empty for the executable. */
    uintptr_t base;   /* What its program headers' addresses are relative to. */
    uintptr_t start, end;
    const ElfW(Phdr) * headers;
    size_t header_count;
};

/* dl_iterate_phdr, for a process that may fork meanwhile. */
int object_walk(int (*visit)(struct dl_phdr_info *, size_t, void *), void *context);

/* Rises whenever an object is loaded. */
uint64_t object_load_count(void);

/* False when `address` lies in no object's segments. Calls nothing that sets dlerror. */
bool object_find(const void *address, struct object *object);

/* The program header of `type` that covers `address`, or NULL. */
const ElfW(Phdr) * object_segment(const struct object *object, uint32_t type, const void *address);

/* The memory at an address of the object's program headers or dynamic section. */
static inline void *object_memory(const struct object *object, uintptr_t address)
{
    return (void *)(object->base + address); // NOLINT(performance-no-int-to-ptr)
}

/* A loader handle that the caller closes with dlclose, or NULL. Loads nothing. */
void *object_open(const struct object *object);

/* The value of `tag` in the object's dynamic section, or 0. */
uintptr_t object_dynamic_value(const struct object *object, int64_t tag);

/* The memory that `tag` points to, or NULL. */
const void *object_dynamic_address(const struct object *object, int64_t tag);
