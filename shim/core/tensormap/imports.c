#include "shim/core/tensormap/imports.h"

#include "common/base/array.h"
#include "shim/core/engine.h"
#include "shim/real/got.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>

struct loaded {
    char *name;
    const void *headers;
};

struct listing {
    struct loaded *objects;
    size_t count;
};

static int list_object(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct listing *listing = context;
    struct loaded *added = ARRAY_PUSH(listing->objects, listing->count);
    if (added)
        *added = (struct loaded){strdup(info->dlpi_name), info->dlpi_phdr};
    return 0;
}

static void *choose(const char *symbol, void *object)
{
    return engine.preload->watch_import(object, symbol);
}

/* The handle waits until the object is relocated, and keeps it loaded. */
static void redirect(const struct loaded *loaded)
{
    void *handle = loaded->name ? object_open(&(struct object){.name = loaded->name}) : NULL;
    struct link_map *map = NULL;
    struct object object;
    if (!handle)
        return;
    /* Another name space may hold an object of the same name. */
    if (dlinfo(handle, RTLD_DI_LINKMAP, (void *)&map) == 0 && object_find(map->l_ld, &object) &&
        object.headers == loaded->headers)
        got_redirect(&object, choose, &object);
    dlclose(handle);
}

void imports_watch(void)
{
    static _Atomic uint64_t seen_load_count;
    /* No thread waits for another: it may hold the loader's lock. */
    static atomic_bool is_busy;

    uint64_t load_count = object_load_count();
    if (load_count == seen_load_count || atomic_exchange(&is_busy, true))
        return;
    struct listing listing = {0};
    object_walk(list_object, &listing);
    for (size_t i = 0; i < listing.count; i++) {
        redirect(&listing.objects[i]);
        free(listing.objects[i].name);
    }
    free(listing.objects);
    seen_load_count = load_count;
    is_busy = false;
}
