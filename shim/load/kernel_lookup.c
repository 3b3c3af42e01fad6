/* The handlers of cuModuleGetFunction and cuLibraryGet*. They log which kernels a load was used
 * for. The driver may put off a library's compile, and its error, until the first such look-up. */
#include "common/base/array.h"
#include "common/base/clock.h"
#include "common/image/verdict.h"
#include "shim/engine/engine.h"
#include "shim/load/load_log.h"
#include "shim/load/loaded.h"

/* With eager loading, the runtime looks up every kernel of every library. */
enum {
    MAX_LOGGED_KERNELS = 32
};

struct lookup {
    const struct call *call;
    const void *handle;
    const char *kernel; /* NULL for a look-up of anything else. */
    uint64_t start_ns;
    struct jit_signal before;
};

/* What is new about a look-up. One with nothing new is not logged. */
struct novelty {
    uint64_t load_id;
    struct notice_subject subject; /* It has the image's entries only at the first failure. */
    bool is_first_answer, follows_compile, is_first_failure, is_new_kernel, is_last_kernel;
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

static struct novelty note_lookup(const struct lookup *lookup, CUresult result)
{
    struct novelty novelty = {0};
    bool failed = verdict_is_image_error((int)result);
    engine_lock();
    struct loaded *loaded = loaded_find(lookup->handle);
    if (loaded) {
        novelty.load_id = loaded->load_id;
        novelty.is_first_answer = loaded->awaits_answer && (failed || result == CUDA_SUCCESS);
        novelty.follows_compile =
            novelty.is_first_answer && lookup->before.compiles != loaded->compiles_at_load;
        novelty.is_first_failure = failed && !loaded->has_failed;
        novelty.is_new_kernel = lookup->kernel && add_kernel(loaded, lookup->kernel);
        novelty.is_last_kernel = novelty.is_new_kernel && loaded->kernel_count > MAX_LOGGED_KERNELS;
        novelty.subject =
            notice_subject_of(loaded->subject.owner, &loaded->subject.target,
                              novelty.is_first_failure ? &loaded->subject.image : NULL);
        loaded->awaits_answer &= !novelty.is_first_answer;
        loaded->has_failed |= failed;
    }
    engine_unlock();
    return novelty;
}

static CUresult finish_lookup(const struct lookup *lookup, CUresult result)
{
    uint64_t elapsed_ns = clock_monotonic_ns() - lookup->start_ns;
    bool compiled = engine.preload->read_jit_signal().compiles_here != lookup->before.compiles_here;
    struct novelty novelty = note_lookup(lookup, result);
    if (!novelty.load_id ||
        !(novelty.is_first_answer || novelty.is_first_failure || novelty.is_new_kernel || compiled))
        return result;

    struct record record;
    record_init(&record, log_kind_names[LOG_LOOKUP]);
    record_number(&record, LOG_FIELD(load), novelty.load_id);
    event_record_call(&record, lookup->call, clock_unix_us() - elapsed_ns / 1000);
    record_number(&record, LOG_FIELD(elapsed_ns), elapsed_ns);
    record_number(&record, LOG_FIELD(result), result);
    record_string(&record, LOG_FIELD(kernel), lookup->kernel);
    if (novelty.is_last_kernel)
        record_bool(&record, LOG_FIELD(more_kernels), true);
    record_string(&record, LOG_FIELD(driver_jit),
                  compiled ? driver_jit_names[DRIVER_JIT_COMPILED] : NULL);
    if (novelty.follows_compile)
        record_bool(&record, LOG_FIELD(follows_compile), true);
    if (novelty.is_first_failure) {
        struct stack stack = {0};
        stack_take(&stack, lookup->call->caller);
        stack_record(&stack, &record);
    }
    log_writer_append(engine.log, &record);

    if (compiled) {
        load_log_driver_cache(true);
        notice_slow("compiling PTX", novelty.subject.owner, elapsed_ns);
    }
    if (novelty.is_first_failure)
        notice_failure(&novelty.subject, lookup->kernel, (int)result);
    notice_subject_release(&novelty.subject);
    return result;
}

CUresult engine_cuModuleGetFunction(const struct call *call, CUfunction *function, CUmodule module,
                                    const char *name)
{
    struct lookup lookup = begin_lookup(call, module, name);
    return finish_lookup(&lookup, CALL_REAL(call, cuModuleGetFunction)(function, module, name));
}

CUresult engine_cuLibraryGetKernel(const struct call *call, CUkernel *kernel, CUlibrary library,
                                   const char *name)
{
    struct lookup lookup = begin_lookup(call, library, name);
    return finish_lookup(&lookup, CALL_REAL(call, cuLibraryGetKernel)(kernel, library, name));
}

CUresult engine_cuLibraryGetGlobal(const struct call *call, CUdeviceptr *address, size_t *size,
                                   CUlibrary library, const char *name)
{
    struct lookup lookup = begin_lookup(call, library, NULL);
    return finish_lookup(&lookup,
                         CALL_REAL(call, cuLibraryGetGlobal)(address, size, library, name));
}

CUresult engine_cuLibraryGetManaged(const struct call *call, CUdeviceptr *address, size_t *size,
                                    CUlibrary library, const char *name)
{
    struct lookup lookup = begin_lookup(call, library, NULL);
    return finish_lookup(&lookup,
                         CALL_REAL(call, cuLibraryGetManaged)(address, size, library, name));
}

CUresult engine_cuLibraryGetModule(const struct call *call, CUmodule *module, CUlibrary library)
{
    struct lookup lookup = begin_lookup(call, library, NULL);
    CUresult result = finish_lookup(&lookup, CALL_REAL(call, cuLibraryGetModule)(module, library));
    if (result == CUDA_SUCCESS && module && (void *)*module != (void *)library)
        loaded_add_module(library, *module);
    return result;
}
