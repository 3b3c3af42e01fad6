#include "common/base/library.h"

#include <dlfcn.h>

static void *without_error(void *result)
{
    if (!result)
        dlerror();
    return result;
}

void *library_open(const char *name, int flags)
{
    return without_error(dlopen(name, RTLD_LAZY | RTLD_LOCAL | flags));
}

void *library_pin(const void *address)
{
    struct object object;
    return object_find(address, &object) ? object_open(&object) : NULL;
}

bool library_object(void *handle, struct object *object)
{
    struct link_map *map = NULL;
    return dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0 && object_find(map->l_ld, object);
}

void *library_symbol(void *handle, const char *name)
{
    return without_error(dlsym(handle, name));
}

bool library_bind(void *handle, const struct library_symbol *symbols, size_t count, void *functions)
{
    bool complete = true;
    for (size_t i = 0; i < count; i++) {
        void *address = library_symbol(handle, symbols[i].name);
        memcpy((char *)functions + symbols[i].offset, &address, sizeof(address));
        complete = complete && address;
    }
    return complete;
}
