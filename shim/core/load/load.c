/* The loaders: predict, serve or pass on, and record. */
#include "shim/core/load/load.h"

#include "common/base/clock.h"
#include "common/base/library.h"
#include "common/compile/ptx_job.h"
#include "shim/core/engine.h"
#include "shim/core/load/cubin.h"
#include "shim/core/load/driver_cache.h"
#include "shim/core/load/load_log.h"
#include "shim/core/load/loaded.h"
#include "shim/core/registrations.h"

#include <stdio.h>

/* Calls `function`, which has the signature of the request's loader, with another source. */
static CUresult call_loader(const struct request *request, void *function, const void *source)
{
    const struct jit_options *options = &request->options;
    if (request_is_library(request))
        return ((real_cuLibraryLoadData *)function)(
            (CUlibrary *)request->handle, source, options->names, options->values, options->count,
            request->library_option_names, request->library_option_values,
            request->library_option_count);
    if (request->loader == LOADER_MODULE_DATA_EX)
        return ((real_cuModuleLoadDataEx *)function)(
            (CUmodule *)request->handle, source, options->count, options->names, options->values);
    return ((real_cuModuleLoadData *)function)((CUmodule *)request->handle, source);
}

/* The loader that takes a cubin in memory where the application's takes its image. */
static void *cubin_loader(const struct load *load)
{
    const struct driver *driver = &load->gpu->driver;
    switch (load->request->loader) {
    case LOADER_MODULE_FILE:
    case LOADER_MODULE_FATBIN:
        return (void *)driver->cuModuleLoadData;
    case LOADER_LIBRARY_FILE:
        return (void *)driver->cuLibraryLoadData;
    default:
        return load->request->call->real;
    }
}

/* A library loads whatever it is given, and owns up at a look-up. Asking for a kernel that exists
 * keeps an error of our making out of the driver's log; each has a constant bank named for it. */
static bool library_is_usable(const struct driver *driver, CUlibrary library, struct view cubin)
{
    static const char bank[] = ".nv.constant0.";
    const char *section = memmem(cubin.data, cubin.size, bank, strlen(bank));
    CUkernel kernel = NULL;
    CUresult result =
        driver->cuLibraryGetKernel(&kernel, library, section ? section + strlen(bank) : "jitlens");
    return result == CUDA_SUCCESS || result == CUDA_ERROR_NOT_FOUND;
}

static bool driver_accepts(const struct load *load, struct view cubin)
{
    const struct request *request = load->request;
    const struct driver *driver = &load->gpu->driver;
    void *loader = cubin_loader(load);
    bool is_library = request_is_library(request);
    if (!loader || (is_library && (!driver->cuLibraryGetKernel || !driver->cuLibraryUnload)) ||
        call_loader(request, loader, cubin.data) != CUDA_SUCCESS)
        return false;
    if (!is_library || library_is_usable(driver, *request->handle, cubin))
        return true;
    driver->cuLibraryUnload(*request->handle);
    return false;
}

static bool driver_keeps_image(const struct request *request)
{
    for (unsigned i = 0; request->library_option_names && i < request->library_option_count; i++)
        if (request->library_option_names[i] == CU_LIBRARY_BINARY_IS_PRESERVED)
            return true;
    return false;
}

/* The loader that would get our cubin accepts calls that the application's may refuse. */
static enum reason check_loader(const struct load *load)
{
    enum loader loader = load->request->loader;
    if (loader == LOADER_LIBRARY_FILE && driver_keeps_image(load->request))
        return REASON_UNKNOWN_OPTION;
    bool is_fatbin = load->plan.inputs->image.format == IMAGE_FATBIN;
    return loader == LOADER_MODULE_FATBIN && !is_fatbin ? REASON_UNKNOWN_IMAGE : REASON_NONE;
}

static bool hand_over(struct load *load)
{
    const struct jit_options *options = &load->request->options;
    struct view log = cubin_log(load);
    struct jit_inputs inputs = jit_options_save(options);
    if (!driver_accepts(load, entry_part(&load->served, PTX_PART_CUBIN))) {
        jit_options_restore(options, inputs);
        entry_release(&load->served);
        event_bypass(&load->event, REASON_CUBIN_REFUSED);
        return false;
    }
    /* Loading a cubin has left the outputs as a hit in the driver's cache leaves them. */
    if (load->event.cache == CACHE_MISS || load->gpu->switches.cache_disabled)
        jit_options_report_compile(options, inputs, load->served.compile_ns, log);
    return true;
}

static bool serve(struct load *load)
{
    enum reason doubt = check_loader(load);
    if (doubt)
        event_bypass(&load->event, doubt);
    if (doubt || !cubin_obtain(load))
        return false;
    if (hand_over(load))
        return true;
    if (load->reuse != REUSE_COMPATIBLE)
        return false;
    load->reuse = REUSE_REFUSED;
    load->event.reason = REASON_NONE;
    return cubin_obtain(load) && hand_over(load);
}

static bool rescue(struct load *load)
{
    if (!plan_is_too_new(&load->plan) || load->plan.needs_link)
        return false;
    if (!engine.config.ptxas && !engine.config.reuses_compatible) {
        cubin_note_unasked(load);
        return false;
    }
    if (!serve(load))
        return false;
    load->plan.verdict = VERDICT_PTX_JIT;
    load->reuse = REUSE_RESCUED;
    snprintf(load->other_compiler, sizeof(load->other_compiler), "%s", load->served.compiler);
    return true;
}

/* No signal means a hit in the driver's cache only if a compile would have given one. */
static bool would_signal(const struct gpu *gpu, struct jit_signal signal)
{
    if (signal.watched || !engine.preload->jit_signal_is_watchable())
        return signal.watched;
    const struct ptx_compiler *compiler = gpu_compiler(gpu);
    void *handle = compiler ? ptx_compiler_load(compiler) : NULL;
    return handle && library_symbol(handle, JIT_SIGNAL_SYMBOL);
}

static CUresult pass_on(struct load *load)
{
    bool expects_jit = load->plan.verdict == VERDICT_PTX_JIT;
    if (expects_jit)
        load_log(load);

    struct jit_signal before = engine.preload->read_jit_signal();
    CUresult result = call_loader(load->request, load->request->call->real, load->request->source);
    struct jit_signal after = engine.preload->read_jit_signal();
    event_finish(&load->event, (int)result);

    load->driver_compiled = after.compiles_here != before.compiles_here;
    if (load->driver_compiled) {
        load->driver_jit = "compiled";
        stack_take(&load->event.stack, load->event.call->caller);
    } else if (expects_jit && result == CUDA_SUCCESS) {
        bool was_cached = after.compiles == before.compiles &&
                          !load->gpu->switches.cache_disabled && would_signal(load->gpu, after);
        load->driver_jit = was_cached ? "cached" : "unknown";
    }
    return result;
}

/* A module goes to the current context's device; a library to all, with or without a context. */
static enum reason find_target(struct load *load)
{
    load->gpu = gpu_get(load->request->call, &load->setup_ns);
    if (!load->gpu)
        return REASON_NO_DEVICE;
    load->device = driver_current_device(&load->gpu->driver);
    bool has_device = load->device >= 0 && (size_t)load->device < load->gpu->device_count;
    if (!has_device && !request_is_library(load->request))
        return REASON_NO_CONTEXT;
    if (!has_device && load->gpu->devices_differ)
        return REASON_MIXED_DEVICES;
    load->target = gpu_target(load->gpu, has_device ? (size_t)load->device : 0);
    return REASON_NONE;
}

static void classify(struct load *load)
{
    const struct request *request = load->request;
    enum reason no_target = find_target(load);
    enum reason no_plan = request_is_file(request)
                              ? plan_file(&load->plan, request->source, &load->target)
                              : plan_memory(&load->plan, request->source, &load->target);
    if (no_plan || no_target)
        event_bypass(&load->event, no_plan ? no_plan : no_target);
    else if (load->plan.verdict == VERDICT_UNKNOWN)
        event_bypass(&load->event, REASON_UNKNOWN_IMAGE);
}

/* Code that is expected to load needs no copy of its entries. */
static struct notice_subject subject_of(const struct load *load, CUresult result)
{
    const struct plan *plan = &load->plan;
    bool may_fail = result != CUDA_SUCCESS || plan->verdict == VERDICT_NO_BINARY ||
                    plan->verdict == VERDICT_JIT_FAILED;
    return notice_subject_of(load->event.owner, &load->target,
                             may_fail && plan->decisive ? &plan->decisive->image : NULL);
}

static CUresult handle_request(const struct request *request)
{
    struct load load = {.request = request, .device = -1};
    event_begin(&load.event, "load", request->call);
    classify(&load);
    registrations_log();

    CUresult result = CUDA_SUCCESS;
    if (load.plan.verdict == VERDICT_PTX_JIT ? serve(&load) : rescue(&load))
        event_finish(&load.event, CUDA_SUCCESS);
    else
        result = pass_on(&load);
    load_log(&load);
    if (load.event.was_pending || load.driver_compiled)
        driver_cache_log(load.driver_compiled);

    if (!driver_keeps_image(request))
        entry_release(&load.served);
    struct notice_subject subject = subject_of(&load, result);
    notice_failure(&subject, NULL, (int)result);
    if (result == CUDA_SUCCESS && request->handle)
        loaded_add(*request->handle, load.event.id, request_is_library(request), &load.served,
                   subject);
    else
        notice_subject_release(&subject);
    plan_release(&load.plan);
    return result;
}

CUresult core_cuModuleLoad(const struct call *call, CUmodule *module, const char *path)
{
    return handle_request(
        &(struct request){call, LOADER_MODULE_FILE, (void **)module, .source = path});
}

CUresult core_cuModuleLoadData(const struct call *call, CUmodule *module, const void *image)
{
    return handle_request(
        &(struct request){call, LOADER_MODULE_DATA, (void **)module, .source = image});
}

CUresult core_cuModuleLoadFatBinary(const struct call *call, CUmodule *module, const void *image)
{
    return handle_request(
        &(struct request){call, LOADER_MODULE_FATBIN, (void **)module, .source = image});
}

CUresult core_cuModuleLoadDataEx(const struct call *call, CUmodule *module, const void *image,
                                 unsigned count, CUjit_option *names, void **values)
{
    return handle_request(&(struct request){call, LOADER_MODULE_DATA_EX, (void **)module, image,
                                            .options = {count, names, values}});
}

CUresult core_cuLibraryLoadData(const struct call *call, CUlibrary *library, const void *image,
                                CUjit_option *names, void **values, unsigned count,
                                CUlibraryOption *library_names, void **library_values,
                                unsigned library_count)
{
    return handle_request(&(struct request){call,
                                            LOADER_LIBRARY_DATA,
                                            (void **)library,
                                            image,
                                            {count, names, values},
                                            library_count,
                                            library_names,
                                            library_values});
}

CUresult core_cuLibraryLoadFromFile(const struct call *call, CUlibrary *library, const char *path,
                                    CUjit_option *names, void **values, unsigned count,
                                    CUlibraryOption *library_names, void **library_values,
                                    unsigned library_count)
{
    return handle_request(&(struct request){call,
                                            LOADER_LIBRARY_FILE,
                                            (void **)library,
                                            path,
                                            {count, names, values},
                                            library_count,
                                            library_names,
                                            library_values});
}
