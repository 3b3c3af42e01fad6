/* The executable and the libraries that are loaded in this process. */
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

struct object object_of(const struct dl_phdr_info *info);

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

/* The value of `tag` in the object's dynamic section, or 0. */
uintptr_t object_dynamic_value(const struct object *object, int64_t tag);

/* The memory that `tag` points to, or NULL. */
const void *object_dynamic_address(const struct object *object, int64_t tag);

/* The function that the object itself exports as `name`, in any version, or NULL. Unlike dlsym, it
 * takes no lock. */
void *object_function(const struct object *object, const char *name);

struct mapped_file {
    char *path;      /* Absolute. The caller frees it. */
    bool is_deleted; /* Or replaced: the path no longer leads to this file. */
};

/* The kernel's name for the file behind an address, which unlike the loader's is never relative.
 * False when no file backs the address. Slow in a process with many mappings. */
bool mapped_file_at(uintptr_t address, struct mapped_file *file);
