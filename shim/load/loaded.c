#include "shim/load/loaded.h"

#include "shim/engine/engine.h"

#include <stdlib.h>

static struct handle_map handles;

static void release(struct loaded *loaded)
{
    if (!loaded)
        return;
    if (loaded->served)
        entry_release(loaded->served);
    free(loaded->served);
    notice_subject_release(&loaded->subject);
    free(loaded->kernels);
    free(loaded);
}

/* If the map has this handle already, its earlier module was destroyed with its context. */
static void insert(const void *handle, struct loaded *loaded)
{
    engine_lock();
    struct loaded *displaced = handle_map_put(&handles, handle, &loaded->node);
    engine_unlock();
    release(displaced);
}

/* If memory runs out the served cubin is leaked, since the driver may still read it. */
void loaded_add(const void *handle, uint64_t load_id, bool is_library, struct entry *served,
                struct notice_subject subject)
{
    struct loaded *loaded = malloc(sizeof(*loaded));
    if (!loaded) {
        notice_subject_release(&subject);
        return;
    }
    *loaded = (struct loaded){.load_id = load_id,
                              .generation = engine.generation,
                              .served = served->memory.data ? malloc(sizeof(*served)) : NULL,
                              .subject = subject,
                              .compiles_at_load = engine.preload->read_jit_signal().compiles,
                              .awaits_answer = is_library};
    if (loaded->served)
        *loaded->served = *served;
    insert(handle, loaded);
}

struct loaded *loaded_find(const void *handle)
{
    struct loaded *loaded = handle_map_find(&handles, handle);
    return loaded && loaded->generation == engine.generation ? loaded : NULL;
}

static struct loaded *take(const void *handle)
{
    engine_lock();
    struct loaded *loaded = handle_map_take(&handles, handle);
    engine_unlock();
    return loaded;
}

/* A handle leaves the map before its unload, after which another thread may get its address. */
static CUresult finish_unload(struct loaded *loaded, CUresult result)
{
    if (loaded && result != CUDA_SUCCESS)
        insert(loaded->node.handle, loaded);
    else
        release(loaded);
    return result;
}

CUresult engine_cuModuleUnload(const struct call *call, CUmodule module)
{
    struct loaded *loaded = take(module);
    return finish_unload(loaded, CALL_REAL(call, cuModuleUnload)(module));
}

/* Forgets a library's module, unless its address has since gone to another load. */
static void forget_module(const struct loaded *library)
{
    engine_lock();
    struct loaded *module = handle_map_find(&handles, library->module);
    bool is_its_own = module && module->load_id == library->load_id;
    if (is_its_own)
        handle_map_take(&handles, library->module);
    engine_unlock();
    release(is_its_own ? module : NULL);
}

CUresult engine_cuLibraryUnload(const struct call *call, CUlibrary library)
{
    struct loaded *loaded = take(library);
    if (loaded && loaded->module)
        forget_module(loaded);
    return finish_unload(loaded, CALL_REAL(call, cuLibraryUnload)(library));
}

void loaded_add_module(const void *library, const void *module)
{
    engine_lock();
    struct loaded *loaded = loaded_find(library);
    const struct loaded *known = handle_map_find(&handles, module);
    bool is_new = loaded && (!known || known->load_id != loaded->load_id);
    uint64_t load_id = is_new ? loaded->load_id : 0;
    struct notice_subject subject = {.owner = is_new ? loaded->subject.owner : NULL};
    if (is_new)
        loaded->module = module;
    engine_unlock();
    if (is_new)
        loaded_add(module, load_id, false, &(struct entry){0}, subject);
}
