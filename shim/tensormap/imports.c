#include "shim/tensormap/imports.h"

#include "common/base/array.h"
#include "common/host/fork.h"
#include "common/host/library.h"
#include "common/host/loader.h"
#include "shim/engine/engine.h"
#include "shim/watch/got.h"

#include <stdatomic.h>
#include <stdlib.h>

struct listed_object {
    char *name;
    const void *headers;
};

struct listing {
    struct listed_object *objects;
    size_t count;
};

static int list_object(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct listing *listing = context;
    struct listed_object *added = ARRAY_PUSH(listing->objects, listing->count);
    if (added)
        *added = (struct listed_object){strdup(info->dlpi_name), info->dlpi_phdr};
    return 0;
}

static void *choose(const char *symbol, void *object)
{
    return engine.preload->watch_import(object, symbol);
}

/* Opening the object waits until it is relocated, and keeps it loaded meanwhile. */
static void redirect(const struct listed_object *listed)
{
    void *handle = listed->name ? library_reopen(listed->name) : NULL;
    struct object object;
    if (!handle)
        return;
    /* Another name space may hold an object of the same name. */
    if (library_object(handle, &object) && object.headers == listed->headers)
        got_redirect(&object, choose, &object);
    library_close(handle);
}

static void redirect_all(void)
{
    struct listing listing = {0};
    object_walk(list_object, &listing);
    for (size_t i = 0; i < listing.count; i++) {
        redirect(&listing.objects[i]);
        free(listing.objects[i].name);
    }
    free(listing.objects);
}

void imports_watch(void)
{
    static _Atomic uint64_t seen_load_count;
    /* If another thread is at it, we do not wait: our caller may hold the dynamic loader's lock. */
    static atomic_bool is_busy;

    uint64_t load_count = object_load_count();
    if (load_count == seen_load_count || !loader_wait())
        return;
    fork_hold();
    if (!atomic_exchange(&is_busy, true)) {
        redirect_all();
        seen_load_count = load_count;
        is_busy = false;
    }
    fork_allow();
}
