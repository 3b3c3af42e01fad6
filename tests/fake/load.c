/* Modules and libraries: loads, look-ups and unloads. Every handle is a struct unit. */
#include "tests/fake/driver.h"

#include "common/base/file.h"

#include <pthread.h>
#include <stdlib.h>

struct unit {
    struct code code;
    pthread_mutex_t building;
    bool built;
    CUresult result;       /* A library keeps an error for its look-ups. */
    struct view preserved; /* The caller's bytes, if it promised to keep them. */
    struct digest preserved_digest;
};

struct request {
    const char *api;
    const void *image;
    struct jit_options options;
    bool is_library;
    bool preserved;
};

/* Adds the load to the call log, and returns the extent of the image. */
static struct view describe(const struct request *request)
{
    struct image_wrapper wrapper = {.container = request->image};
    bool wrapped = image_unwrap(request->image, &wrapper);
    struct image image;
    bool known = image_parse_pointer(&image, wrapper.container) == REASON_NONE;
    const char *format = known ? image_format_name(image.format) : "unknown";
    struct view extent = image.bytes;
    image_release(&image);

    struct record record;
    record_init(&record, "load");
    record_string(&record, "api", request->api);
    record_string(&record, "format", wrapped ? "wrapper" : format);
    record_number(&record, "misalignment", (uintptr_t)request->image % 64);
    record_bool(&record, "preserved", request->preserved);
    record_number(&record, "options", request->options.count);
    fake_log_record(&record);
    return extent;
}

static void check_preserved(const struct unit *unit)
{
    if (unit->preserved.size && !digest_equal(digest_of(unit->preserved), unit->preserved_digest)) {
        file_warn("stand-in driver: a preserved image has changed");
        abort();
    }
}

static CUresult build(struct unit *unit)
{
    check_preserved(unit);
    pthread_mutex_lock(&unit->building);
    if (!unit->built) {
        unit->built = true;
        if (unit->result == CUDA_SUCCESS)
            unit->result = code_build(&unit->code);
        struct digest digest = cubin_code_digest(buffer_view(&unit->code.output.cubin));
        struct record record;
        record_init(&record, "code");
        record_string(&record, "digest", unit->result ? NULL : digest_to_text(digest).text);
        record_number(&record, "result", unit->result);
        fake_log_record(&record);
    }
    pthread_mutex_unlock(&unit->building);
    return unit->result;
}

static void destroy(struct unit *unit)
{
    code_release(&unit->code);
    free(unit);
}

static CUresult fill(struct unit *unit, const struct request *request)
{
    struct view extent = describe(request);
    CUresult result = code_init(&unit->code, request->options);
    if (result != CUDA_SUCCESS)
        return result;
    if (request->preserved) {
        unit->preserved = extent;
        unit->preserved_digest = digest_of(extent);
    }
    unit->result = code_add(&unit->code, request->image);
    if (request->is_library && !extent.size)
        return CUDA_ERROR_INVALID_IMAGE;
    if (request->is_library && fake_setting("FAKE_CUDA_LAZY", 0))
        return CUDA_SUCCESS;
    result = build(unit);
    options_answer(request->options, result, &unit->code.output);
    return request->is_library ? CUDA_SUCCESS : result;
}

static CUresult load(void *handle, struct request request)
{
    if (!device_initialized())
        return CUDA_ERROR_NOT_INITIALIZED;
    if (!handle || !request.image)
        return CUDA_ERROR_INVALID_VALUE;
    if (!request.is_library && !device_has_context())
        return CUDA_ERROR_INVALID_CONTEXT;
    struct unit *unit = fake_allocate(sizeof(*unit));
    pthread_mutex_init(&unit->building, NULL);
    CUresult result = fill(unit, &request);
    if (result == CUDA_SUCCESS)
        memcpy(handle, (void *)&unit, sizeof(unit));
    else
        destroy(unit);
    return result;
}

static CUresult load_file(void *handle, const char *path, struct request request)
{
    struct buffer content = {0};
    CUresult result = path ? CUDA_ERROR_FILE_NOT_FOUND : CUDA_ERROR_INVALID_VALUE;
    if (fake_read_file(path, &content)) {
        request.image = buffer_string(&content);
        result = load(handle, request);
    }
    buffer_release(&content);
    return result;
}

static CUresult unload(void *handle)
{
    if (!handle)
        return CUDA_ERROR_INVALID_HANDLE;
    check_preserved(handle);
    fake_log_call("unload");
    destroy(handle);
    return CUDA_SUCCESS;
}

/* Gives the unit itself as *found, once it is built. */
static CUresult use(void *found, void *handle)
{
    if (!handle)
        return CUDA_ERROR_INVALID_HANDLE;
    CUresult result = build(handle);
    if (result == CUDA_SUCCESS && found)
        memcpy(found, (void *)&handle, sizeof(handle));
    return result;
}

static unsigned count_symbols(const void *handle, bool kernels, const char *name)
{
    const struct unit *unit = handle;
    return cubin_count_symbols(buffer_view(&unit->code.output.cubin), kernels, name);
}

static CUresult find(void *found, void *handle, bool kernel, const char *name)
{
    CUresult result = name ? use(NULL, handle) : CUDA_ERROR_INVALID_VALUE;
    if (result != CUDA_SUCCESS)
        return result;
    return count_symbols(handle, kernel, name) ? use(found, handle) : CUDA_ERROR_NOT_FOUND;
}

static CUresult find_variable(CUdeviceptr *address, size_t *size, void *handle, const char *name)
{
    if (size)
        *size = sizeof(int);
    return find(address, handle, false, name);
}

CUresult cuModuleLoad(CUmodule *module, const char *path)
{
    return load_file(module, path, (struct request){.api = __func__});
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    return load(module, (struct request){.api = __func__, .image = image});
}

CUresult cuModuleLoadFatBinary(CUmodule *module, const void *image)
{
    return load(module, (struct request){.api = __func__, .image = image});
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count,
                            CUjit_option *names, void **values)
{
    return load(module, (struct request){
                            .api = __func__, .image = image, .options = {count, names, values}});
}

/* Like the real driver, this never reads the values of the library options. */
CUresult cuLibraryLoadData(CUlibrary *library, const void *image, CUjit_option *names,
                           void **values, unsigned count, CUlibraryOption *library_names,
                           void **library_values, unsigned library_count)
{
    (void)library_values;
    struct request request = {__func__, image, {count, names, values}, true, false};
    for (unsigned i = 0; i < library_count; i++)
        request.preserved |= library_names[i] == CU_LIBRARY_BINARY_IS_PRESERVED;
    return load(library, request);
}

CUresult cuLibraryLoadFromFile(CUlibrary *library, const char *path, CUjit_option *names,
                               void **values, unsigned count, CUlibraryOption *library_names,
                               void **library_values, unsigned library_count)
{
    (void)library_names, (void)library_values, (void)library_count;
    return load_file(library, path,
                     (struct request){__func__, NULL, {count, names, values}, true, false});
}

CUresult cuModuleUnload(CUmodule module)
{
    return unload(module);
}

CUresult cuLibraryUnload(CUlibrary library)
{
    return unload(library);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    return find(function, module, true, name);
}

CUresult cuModuleGetGlobal_v2(CUdeviceptr *address, size_t *size, CUmodule module, const char *name)
{
    return find_variable(address, size, module, name);
}

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name)
{
    return find(kernel, library, true, name);
}

CUresult cuLibraryGetModule(CUmodule *module, CUlibrary library)
{
    return device_has_context() ? use(module, library) : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuLibraryGetGlobal(CUdeviceptr *address, size_t *size, CUlibrary library, const char *name)
{
    if (!device_has_context())
        return CUDA_ERROR_INVALID_CONTEXT;
    return find_variable(address, size, library, name);
}

CUresult cuLibraryGetManaged(CUdeviceptr *address, size_t *size, CUlibrary library,
                             const char *name)
{
    return find_variable(address, size, library, name);
}

/* Succeeds even for an unusable image. */
CUresult cuLibraryGetKernelCount(unsigned *count, CUlibrary library)
{
    *count = use(NULL, library) == CUDA_SUCCESS ? count_symbols(library, true, NULL) : 0;
    return CUDA_SUCCESS;
}

CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel)
{
    return device_has_context() ? use(function, kernel) : CUDA_ERROR_INVALID_CONTEXT;
}
