#include "shim/core/load/loaded.h"

#include "common/base/array.h"
#include "common/base/clock.h"
#include "common/image/verdict.h"
#include "shim/core/engine.h"
#include "shim/core/event.h"
#include "shim/core/handle_map.h"
#include "shim/core/load/driver_cache.h"

#include <stdlib.h>

/* Eager loading asks for every kernel of every library. */
enum {
    MAX_LOGGED_KERNELS = 32
};

struct loaded {
    struct handle_node node;
    uint64_t load_id;
    unsigned generation;
    struct entry *served;
    struct notice_subject subject;
    const void *module; /* Of a library: the last that cuLibraryGetModule gave. */

    uint32_t compiles_at_load; /* By the driver, on any thread. */
    bool awaits_answer;
    bool has_failed;
    struct digest *kernels;
    size_t kernel_count;
};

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

/* A handle that is still in the map went with its context. */
static void insert(const void *handle, struct loaded *loaded)
{
    engine_lock();
    struct loaded *displaced = handle_map_put(&handles, handle, &loaded->node);
    engine_unlock();
    release(displaced);
}

/* Without memory the served code is leaked, which is safe. */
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

static struct loaded *take(const void *handle)
{
    engine_lock();
    struct loaded *loaded = handle_map_take(&handles, handle);
    engine_unlock();
    return loaded;
}

/* The handle leaves the map before the call: afterwards another thread may be given its address. */
static CUresult finish_unload(struct loaded *loaded, CUresult result)
{
    if (loaded && result != CUDA_SUCCESS)
        insert(loaded->node.handle, loaded);
    else
        release(loaded);
    return result;
}

CUresult core_cuModuleUnload(const struct call *call, CUmodule module)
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

CUresult core_cuLibraryUnload(const struct call *call, CUlibrary library)
{
    struct loaded *loaded = take(library);
    if (loaded && loaded->module)
        forget_module(loaded);
    return finish_unload(loaded, CALL_REAL(call, cuLibraryUnload)(library));
}

struct lookup {
    const struct call *call;
    const void *handle;
    const char *kernel; /* NULL for a look-up of anything else. */
    uint64_t start_ns;
    struct jit_signal before;
};

/* What a look-up adds to the log's knowledge. */
struct news {
    uint64_t load_id;
    struct notice_subject subject; /* With entries, to be released, at the first failure alone. */
    bool is_answer, follows_compile, is_first_failure, is_new_kernel, is_last_kernel;
};

static struct lookup begin_lookup(const struct call *call, const void *handle, const char *kernel)
{
    return (struct lookup){call, handle, kernel, clock_monotonic_ns(),
                           engine.preload->read_jit_signal()};
}

static bool add_kernel(struct loaded *loaded, const char *name)
{
    if (loaded->kernel_count > MAX_LOGGED_KERNELS)
        return false;
    struct digest digest = digest_of(view_of_string(name));
    for (size_t i = 0; i < loaded->kernel_count; i++)
        if (digest_equal(loaded->kernels[i], digest))
            return false;
    struct digest *added = ARRAY_PUSH(loaded->kernels, loaded->kernel_count);
    if (added)
        *added = digest;
    return added != NULL;
}

static struct news note_lookup(const struct lookup *lookup, CUresult result)
{
    struct news news = {0};
    bool failed = verdict_is_image_error((int)result);
    engine_lock();
    struct loaded *loaded = handle_map_find(&handles, lookup->handle);
    if (loaded && loaded->generation == engine.generation) {
        news.load_id = loaded->load_id;
        news.is_answer = loaded->awaits_answer && (failed || result == CUDA_SUCCESS);
        news.follows_compile =
            news.is_answer && lookup->before.compiles != loaded->compiles_at_load;
        news.is_first_failure = failed && !loaded->has_failed;
        news.is_new_kernel = lookup->kernel && add_kernel(loaded, lookup->kernel);
        news.is_last_kernel = news.is_new_kernel && loaded->kernel_count > MAX_LOGGED_KERNELS;
        news.subject = notice_subject_of(loaded->subject.owner, &loaded->subject.target,
                                         news.is_first_failure ? &loaded->subject.image : NULL);
        loaded->awaits_answer &= !news.is_answer;
        loaded->has_failed |= failed;
    }
    engine_unlock();
    return news;
}

static CUresult finish_lookup(const struct lookup *lookup, CUresult result)
{
    uint64_t elapsed_ns = clock_monotonic_ns() - lookup->start_ns;
    bool compiled = engine.preload->read_jit_signal().compiles_here != lookup->before.compiles_here;
    struct news news = note_lookup(lookup, result);
    if (!news.load_id ||
        !(news.is_answer || news.is_first_failure || news.is_new_kernel || compiled))
        return result;

    struct record record;
    record_init(&record, "lookup");
    record_number(&record, "load", news.load_id);
    event_record_call(&record, lookup->call, clock_unix_us() - elapsed_ns / 1000);
    record_number(&record, "elapsed_ns", elapsed_ns);
    record_number(&record, "result", result);
    record_string(&record, "kernel", lookup->kernel);
    if (news.is_last_kernel)
        record_bool(&record, "more_kernels", true);
    record_string(&record, "driver_jit", compiled ? "compiled" : NULL);
    if (news.follows_compile)
        record_bool(&record, "follows_compile", true);
    if (news.is_first_failure) {
        struct stack stack = {0};
        stack_take(&stack, lookup->call->caller);
        stack_record(&stack, &record);
    }
    log_writer_append(engine.log, &record);

    if (compiled) {
        driver_cache_log(true);
        notice_slow("compiling PTX", news.subject.owner, elapsed_ns);
    }
    if (news.is_first_failure)
        notice_failure(&news.subject, lookup->kernel, (int)result);
    notice_subject_release(&news.subject);
    return result;
}

CUresult core_cuModuleGetFunction(const struct call *call, CUfunction *function, CUmodule module,
                                  const char *name)
{
    struct lookup lookup = begin_lookup(call, module, name);
    return finish_lookup(&lookup, CALL_REAL(call, cuModuleGetFunction)(function, module, name));
}

CUresult core_cuLibraryGetKernel(const struct call *call, CUkernel *kernel, CUlibrary library,
                                 const char *name)
{
    struct lookup lookup = begin_lookup(call, library, name);
    return finish_lookup(&lookup, CALL_REAL(call, cuLibraryGetKernel)(kernel, library, name));
}

CUresult core_cuLibraryGetGlobal(const struct call *call, CUdeviceptr *address, size_t *size,
                                 CUlibrary library, const char *name)
{
    struct lookup lookup = begin_lookup(call, library, NULL);
    return finish_lookup(&lookup,
                         CALL_REAL(call, cuLibraryGetGlobal)(address, size, library, name));
}

CUresult core_cuLibraryGetManaged(const struct call *call, CUdeviceptr *address, size_t *size,
                                  CUlibrary library, const char *name)
{
    struct lookup lookup = begin_lookup(call, library, NULL);
    return finish_lookup(&lookup,
                         CALL_REAL(call, cuLibraryGetManaged)(address, size, library, name));
}

/* Kernels asked of a library's module count for the library's load. */
static void add_module(CUlibrary library, CUmodule module)
{
    engine_lock();
    struct loaded *loaded = handle_map_find(&handles, library);
    const struct loaded *known = handle_map_find(&handles, module);
    bool is_new = loaded && loaded->generation == engine.generation &&
                  (!known || known->load_id != loaded->load_id);
    uint64_t load_id = is_new ? loaded->load_id : 0;
    struct notice_subject subject = {.owner = is_new ? loaded->subject.owner : NULL};
    if (is_new)
        loaded->module = module;
    engine_unlock();
    if (is_new)
        loaded_add(module, load_id, false, &(struct entry){0}, subject);
}

CUresult core_cuLibraryGetModule(const struct call *call, CUmodule *module, CUlibrary library)
{
    struct lookup lookup = begin_lookup(call, library, NULL);
    CUresult result = finish_lookup(&lookup, CALL_REAL(call, cuLibraryGetModule)(module, library));
    if (result == CUDA_SUCCESS && module && (void *)*module != (void *)library)
        add_module(library, *module);
    return result;
}
