/* Commands that call the driver. Each call prints its name and its result. */
#include "tests/hosts/script.h"

#include "common/base/file.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define CALL(name, ...) say("%s %d", #name, DRIVER(name)(__VA_ARGS__))

struct wrapper {
    uint32_t magic, version;
    const void *container;
    const void **link_inputs;
};

static const char embedded_ptx[] = ".version 7.0\n.target sm_80\n.address_size 64\n"
                                   ".visible .entry embedded() { ret; }\n";

static _Thread_local char info_log[HOST_LOG_BYTES], error_log[HOST_LOG_BYTES];

COMMAND(init)
{
    CALL(cuInit, 0);
}

COMMAND(context)
{
    CUcontext primary = NULL;
    if (DRIVER(cuInit)(0) ||
        DRIVER(cuDevicePrimaryCtxRetain)(&primary, (CUdevice)number(arguments[0])) ||
        DRIVER(cuCtxSetCurrent)(primary))
        give_up("the device");
}

/* No cancellation point, so that a pending cancellation reaches the load. */
static struct buffer read_image(const char *path)
{
    struct buffer content = {0};
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    if (!file_read(path, SIZE_MAX / 2, &content))
        give_up(path);
    pthread_setcancelstate(cancel_state, NULL);
    return content;
}

COMMAND(image)
{
    host->path = arguments[0];
    host->image_file = read_image(host->path);
    host->image = host->image_file.data;
}

COMMAND(path)
{
    host->path = arguments[0];
}

COMMAND(embedded)
{
    host->image = embedded_ptx;
}

COMMAND(unique)
{
    static _Atomic unsigned count;
    static _Thread_local char ptx[sizeof(embedded_ptx) + 16];
    snprintf(ptx, sizeof(ptx), "%s// %u\n", embedded_ptx, count++);
    host->image = ptx;
}

static void wrap_image(struct host *host, const void **link_inputs)
{
    struct wrapper *wrapper = malloc(sizeof(*wrapper));
    if (!wrapper)
        give_up("memory");
    *wrapper = (struct wrapper){0x466243B1, link_inputs ? 2 : 1, host->image, link_inputs};
    host->image = wrapper;
}

COMMAND(wrap)
{
    wrap_image(host, NULL);
}

COMMAND(wrap_with_inputs)
{
    const void **inputs = calloc(block.count + 1, sizeof(*inputs));
    if (!inputs)
        give_up("memory");
    for (size_t i = 0; i < block.count; i++)
        inputs[i] = read_image(block.words[i]).data;
    wrap_image(host, inputs);
}

COMMAND(spoil_image)
{
    host->image_file.data[0] ^= 1;
}

COMMAND(discard_image)
{
    explicit_bzero(host->image_file.data, host->image_file.size);
    buffer_release(&host->image_file);
    host->image = NULL;
}

static void add_option(struct host *host, CUjit_option name, uintptr_t value)
{
    if (host->option_count == HOST_MAX_OPTIONS)
        give_up("so many options");
    host->option_names[host->option_count] = name;
    host->option_values[host->option_count++] = value;
}

COMMAND(option)
{
    add_option(host, (CUjit_option)number(arguments[0]), number(arguments[1]));
}

COMMAND(outputs)
{
    unsigned size = number(arguments[0]);
    if (size >= HOST_LOG_BYTES)
        give_up(arguments[0]);
    strcpy(info_log, "untouched");
    strcpy(error_log, "untouched");
    add_option(host, CU_JIT_INFO_LOG_BUFFER, (uintptr_t)info_log);
    add_option(host, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, size);
    add_option(host, CU_JIT_ERROR_LOG_BUFFER, (uintptr_t)error_log);
    add_option(host, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, size);
    add_option(host, CU_JIT_WALL_TIME, UINTPTR_MAX);
}

static const char *describe_time(uint32_t bits)
{
    if (bits == UINT32_MAX)
        return "untouched";
    return bits ? "positive" : "zero";
}

COMMAND(show_outputs)
{
    for (unsigned i = 0; i < host->option_count; i++) {
        CUjit_option name = host->option_names[i];
        uintptr_t value = host->option_values[i];
        if (name == CU_JIT_INFO_LOG_BUFFER)
            say("info log <%s>", info_log);
        else if (name == CU_JIT_ERROR_LOG_BUFFER)
            say("error log <%s>", error_log);
        else if (name == CU_JIT_WALL_TIME)
            say("wall time %s, high half %x", describe_time((uint32_t)value),
                (unsigned)(value >> 32));
        else
            say("option %d is %u", name, (unsigned)value);
    }
}

COMMAND(preserve)
{
    host->preserve = true;
}

COMMAND(null_values)
{
    host->null_values = true;
}

COMMAND(load)
{
    const char *api = arguments[0];
    CUjit_option *names = host->option_names;
    void **values = host->null_values ? NULL : (void **)host->option_values;
    unsigned count = host->option_count;
    CUlibraryOption library_name = CU_LIBRARY_BINARY_IS_PRESERVED;
    uintptr_t library_value = 1;
    void **library_values = host->null_values ? NULL : (void **)&library_value;
    CUmodule module = NULL;
    CUlibrary library = NULL;

    if (strcmp(api, "cuModuleLoad") == 0)
        CALL(cuModuleLoad, &module, host->path);
    else if (strcmp(api, "cuModuleLoadData") == 0)
        CALL(cuModuleLoadData, &module, host->image);
    else if (strcmp(api, "cuModuleLoadDataEx") == 0)
        CALL(cuModuleLoadDataEx, &module, host->image, count, names, values);
    else if (strcmp(api, "cuModuleLoadFatBinary") == 0)
        CALL(cuModuleLoadFatBinary, &module, host->image);
    else if (strcmp(api, "cuLibraryLoadData") == 0)
        CALL(cuLibraryLoadData, &library, host->image, names, values, count, &library_name,
             library_values, host->preserve);
    else if (strcmp(api, "cuLibraryLoadFromFile") == 0)
        CALL(cuLibraryLoadFromFile, &library, host->path, names, values, count, &library_name,
             library_values, host->preserve);
    else
        give_up(api);
    host->is_library = library != NULL;
    host->handle = library ? (void *)library : (void *)module;
}

COMMAND(kernel)
{
    CUfunction function = NULL;
    if (host->is_library)
        CALL(cuLibraryGetKernel, &host->kernel, host->handle, arguments[0]);
    else if (host->handle)
        CALL(cuModuleGetFunction, &function, host->handle, arguments[0]);
}

COMMAND(function)
{
    CUfunction found = NULL;
    CALL(cuKernelGetFunction, &found, host->kernel);
}

COMMAND(module)
{
    CUmodule found = NULL;
    CALL(cuLibraryGetModule, &found, host->handle);
    host->handle = found;
    host->is_library = false;
}

COMMAND(global)
{
    CUdeviceptr address = 0;
    CALL(cuLibraryGetGlobal, &address, NULL, host->handle, arguments[0]);
}

COMMAND(managed)
{
    CUdeviceptr address = 0;
    CALL(cuLibraryGetManaged, &address, NULL, host->handle, arguments[0]);
}

COMMAND(unload)
{
    if (host->is_library)
        CALL(cuLibraryUnload, host->handle);
    else if (host->handle)
        CALL(cuModuleUnload, host->handle);
    host->handle = NULL;
}

const struct command driver_commands[] = {
    {"init", 0, false, init},
    {"context", 1, false, context},   /* Initialises, and makes this device's context current. */
    {"image", 1, false, image},       /* Reads a file for later loads. Until then they pass NULL. */
    {"path", 1, false, path},         /* Names a file without reading it. */
    {"embedded", 0, false, embedded}, /* PTX that lies in the host's own file. */
    {"unique", 0, false, unique},     /* PTX that this process has not loaded before. */
    {"wrap", 0, false, wrap},         /* Puts a version 1 wrapper in front of the image. */
    {"wrap_with_inputs", 0, true, wrap_with_inputs}, /* Version 2; the block lists files. */
    {"spoil_image", 0, false, spoil_image},
    {"discard_image", 0, false, discard_image},
    {"option", 2, false, option},   /* A CUjit_option's number, and its value. */
    {"outputs", 1, false, outputs}, /* Asks for the wall time, and for logs of this size. */
    {"show_outputs", 0, false, show_outputs},
    {"preserve", 0, false, preserve},       /* CU_LIBRARY_BINARY_IS_PRESERVED. */
    {"null_values", 0, false, null_values}, /* NULL for both arrays of option values. */
    {"load", 1, false, load},               /* With this loader. The rest act on the latest load. */
    {"kernel", 1, false, kernel},
    {"function", 0, false, function},
    {"module", 0, false, module}, /* Goes on with the library's module. */
    {"global", 1, false, global},
    {"managed", 1, false, managed},
    {"unload", 0, false, unload},
    {0},
};
