/* The handlers of cuModuleLoad* and cuLibraryLoad*. Each predicts what the driver will do with the
 * image (plan.h). If it would compile PTX, the load is served: the driver gets a cubin instead
 * (cubin.h). A load whose PTX is too new may be rescued in the same way. The rest are passed on. */
#include "shim/load/load.h"

#include "common/base/clock.h"
#include "common/compile/ptx_job.h"
#include "common/host/loader.h"
#include "shim/engine/engine.h"
#include "shim/load/cubin.h"
#include "shim/load/load_log.h"
#include "shim/load/loaded.h"
#include "shim/load/registrations.h"

#include <stdio.h>

/* Calls `function`, which has the signature of the application's call, on `source`. */
static CUresult call_driver(const struct request *request, void *function, const void *source)
{
    const struct jit_options *options = &request->options;
    if (request_is_library(request))
        return ((real_cuLibraryLoadData *)function)(
            (CUlibrary *)request->handle, source, options->names, options->values, options->count,
            request->library_option_names, request->library_option_values,
            request->library_option_count);
    if (request->api == API_MODULE_DATA_EX)
        return ((real_cuModuleLoadDataEx *)function)(
            (CUmodule *)request->handle, source, options->count, options->names, options->values);
    return ((real_cuModuleLoadData *)function)((CUmodule *)request->handle, source);
}

/* Our cubin is in memory, so calls that take a file or a fatbin need another driver function. */
static void *cubin_load_function(const struct load *load)
{
    const struct driver *driver = &load->gpu->driver;
    switch (load->request->api) {
    case API_MODULE_FILE:
    case API_MODULE_FATBIN:
        return (void *)driver->cuModuleLoadData;
    case API_LIBRARY_FILE:
        return (void *)driver->cuLibraryLoadData;
    default:
        return load->request->call->real;
    }
}

/* cuLibraryLoadData succeeds on a bad image; the error comes from the first cuLibraryGetKernel. We
 * ask for a kernel that exists, so that no error of our making reaches the driver's log. Each
 * kernel has a section named for it. */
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
    void *function = cubin_load_function(load);
    bool is_library = request_is_library(request);
    if (!function || (is_library && (!driver->cuLibraryGetKernel || !driver->cuLibraryUnload)) ||
        call_driver(request, function, cubin.data) != CUDA_SUCCESS)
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

/* The function that gets our cubin accepts these calls, which the original one may refuse. */
static enum reason check_api(const struct load *load)
{
    enum load_api api = load->request->api;
    if (api == API_LIBRARY_FILE && driver_keeps_image(load->request))
        return REASON_UNKNOWN_OPTION;
    bool is_fatbin = load->plan.inputs->image.format == IMAGE_FATBIN;
    return api == API_MODULE_FATBIN && !is_fatbin ? REASON_UNKNOWN_IMAGE : REASON_NONE;
}

static bool load_served_cubin(struct load *load)
{
    const struct jit_options *options = &load->request->options;
    struct view log = cubin_log(load);
    struct jit_inputs inputs = jit_options_save(options);
    if (!driver_accepts(load, entry_part(&load->served, PTX_PART_CUBIN))) {
        jit_options_restore(options, inputs);
        entry_release(&load->served);
        outcome_bypass(&load->event.outcome, REASON_CUBIN_REFUSED);
        return false;
    }
    /* The driver compiled nothing, so fill in the time and the log that a compile gives. */
    if (load->event.outcome.use == CACHE_MISS || load->gpu->switches.cache_disabled)
        jit_options_report_compile(options, inputs, load->served.compile_ns, log);
    return true;
}

static bool serve(struct load *load)
{
    enum reason reason =
        plan_may_serve(&load->plan, &load->target) ? check_api(load) : REASON_UNCERTAIN_CHOICE;
    if (reason)
        outcome_bypass(&load->event.outcome, reason);
    if (reason || !cubin_obtain(load))
        return false;
    if (load_served_cubin(load))
        return true;
    if (load->reuse != REUSE_COMPATIBLE)
        return false;
    load->reuse = REUSE_REFUSED;
    load->event.outcome = (struct outcome){0};
    return cubin_obtain(load) && load_served_cubin(load);
}

static bool rescue(struct load *load)
{
    if (!plan_is_too_new(&load->plan) || load->plan.needs_link)
        return false;
    if (!engine.config.ptxas && !engine.config.reuses_compatible) {
        cubin_note_possible_rescue(load);
        return false;
    }
    if (!serve(load))
        return false;
    load->plan.verdict = VERDICT_PTX_JIT;
    load->reuse = REUSE_RESCUED;
    snprintf(load->other_compiler, sizeof(load->other_compiler), "%s", load->served.compiler);
    return true;
}

/* Whether we would have seen a compile by the driver. If so, seeing none means a cache hit. */
static bool would_see_compile(const struct gpu *gpu, struct jit_signal signal)
{
    if (signal.watched || !engine.preload->jit_signal_is_watchable())
        return signal.watched;
    return gpu_open_compiler(gpu) == COMPILER_SIGNALS;
}

static CUresult pass_on(struct load *load)
{
    bool expects_jit = load->plan.verdict == VERDICT_PTX_JIT;
    if (expects_jit)
        load_log(load);

    struct jit_signal before = engine.preload->read_jit_signal();
    CUresult result = call_driver(load->request, load->request->call->real, load->request->source);
    struct jit_signal after = engine.preload->read_jit_signal();
    event_finish(&load->event, (int)result);

    if (after.compiles_here != before.compiles_here) {
        load->driver_jit = DRIVER_JIT_COMPILED;
        stack_take(&load->event.stack, load->event.call->caller);
    } else if (expects_jit && result == CUDA_SUCCESS) {
        bool was_cached = after.compiles == before.compiles &&
                          !load->gpu->switches.cache_disabled &&
                          would_see_compile(load->gpu, after);
        load->driver_jit = was_cached ? DRIVER_JIT_CACHED : DRIVER_JIT_UNKNOWN;
    }
    return result;
}

/* A module goes on the current context's device. A library is for all, and needs no context. */
static enum reason find_target(struct load *load)
{
    load->gpu = gpu_get(load->request->call, &load->setup_ns);
    if (!load->gpu)
        return loader_is_busy() ? REASON_LOADER_BUSY : REASON_NO_DEVICE;
    load->device = driver_current_device(&load->gpu->driver);
    bool has_device = load->device >= 0 && (size_t)load->device < load->gpu->device_count;
    if (!has_device && !request_is_library(load->request))
        return REASON_NO_CONTEXT;
    if (!has_device && load->gpu->devices_differ)
        return REASON_MIXED_DEVICES;
    load->target = gpu_target(load->gpu, has_device ? (size_t)load->device : 0);
    uint32_t strategy;
    load->target.may_prefer_ptx =
        jit_options_number(&load->request->options, CU_JIT_FALLBACK_STRATEGY, &strategy) &&
        strategy == CU_PREFER_PTX;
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
        outcome_bypass(&load->event.outcome, no_plan ? no_plan : no_target);
    else if (load->plan.verdict == VERDICT_UNKNOWN)
        outcome_bypass(&load->event.outcome, plan_why_unknown(&load->plan));
}

/* What a notice of failure needs. The image's entries are copied only if the load may fail. */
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
    event_begin(&load.event, LOG_LOAD, request->call);
    classify(&load);
    registrations_log();

    CUresult result = CUDA_SUCCESS;
    if (load.plan.verdict == VERDICT_PTX_JIT ? serve(&load) : rescue(&load))
        event_finish(&load.event, CUDA_SUCCESS);
    else
        result = pass_on(&load);
    load_log(&load);
    if (load.event.was_pending || load.driver_jit == DRIVER_JIT_COMPILED)
        load_log_driver_cache(load.driver_jit == DRIVER_JIT_COMPILED);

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

CUresult engine_cuModuleLoad(const struct call *call, CUmodule *module, const char *path)
{
    return handle_request(
        &(struct request){call, API_MODULE_FILE, (void **)module, .source = path});
}

CUresult engine_cuModuleLoadData(const struct call *call, CUmodule *module, const void *image)
{
    return handle_request(
        &(struct request){call, API_MODULE_DATA, (void **)module, .source = image});
}

CUresult engine_cuModuleLoadFatBinary(const struct call *call, CUmodule *module, const void *image)
{
    return handle_request(
        &(struct request){call, API_MODULE_FATBIN, (void **)module, .source = image});
}

CUresult engine_cuModuleLoadDataEx(const struct call *call, CUmodule *module, const void *image,
                                   unsigned count, CUjit_option *names, void **values)
{
    return handle_request(&(struct request){call, API_MODULE_DATA_EX, (void **)module, image,
                                            .options = {count, names, values}});
}

CUresult engine_cuLibraryLoadData(const struct call *call, CUlibrary *library, const void *image,
                                  CUjit_option *names, void **values, unsigned count,
                                  CUlibraryOption *library_names, void **library_values,
                                  unsigned library_count)
{
    return handle_request(&(struct request){call,
                                            API_LIBRARY_DATA,
                                            (void **)library,
                                            image,
                                            {count, names, values},
                                            library_count,
                                            library_names,
                                            library_values});
}

CUresult engine_cuLibraryLoadFromFile(const struct call *call, CUlibrary *library, const char *path,
                                      CUjit_option *names, void **values, unsigned count,
                                      CUlibraryOption *library_names, void **library_values,
                                      unsigned library_count)
{
    return handle_request(&(struct request){call,
                                            API_LIBRARY_FILE,
                                            (void **)library,
                                            path,
                                            {count, names, values},
                                            library_count,
                                            library_names,
                                            library_values});
}
