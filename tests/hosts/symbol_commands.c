/* The routes to the driver, and commands that show what the dynamic linker does. */
#include "tests/hosts/script.h"

#include <dlfcn.h>
#include <errno.h>

typedef CUresult get_proc_v1(const char *name, void **function, int version, cuuint64_t flags);
typedef __typeof__(cuGetProcAddress_v2) get_proc_v2;

static void *open_library(const char *name, int scope)
{
    void *library = dlopen(name, RTLD_NOW | scope);
    if (!library)
        give_up(dlerror());
    return library;
}

static void *driver_symbol(const char *name)
{
    return dlsym(open_library("libcuda.so.1", RTLD_LOCAL), name);
}

static void *find_by_proc_v1(const char *name)
{
    get_proc_v1 *get = driver_symbol("cuGetProcAddress");
    void *function = NULL;
    get("cuGetProcAddress", &function, 11030, 0);
    get = function;
    get(name, &function, 12000, 0);
    return function;
}

/* As the CUDA runtime does it: the first thing asked for is cuGetProcAddress itself. */
static void *find_by_proc_v2(const char *name, cuuint64_t flags)
{
    get_proc_v2 *get = driver_symbol("cuGetProcAddress_v2");
    void *function = NULL;
    get("cuGetProcAddress", &function, 12000, flags, NULL);
    get = function;
    get(name, &function, CUDA_VERSION, flags, NULL);
    return function;
}

void *route_find(const struct host *host, const char *name)
{
    void *function = NULL;
    if (strcmp(host->route, "linked") == 0) {
        function = linked_find(name);
    } else if (strcmp(host->route, "handle") == 0) {
        function = driver_symbol(name);
    } else if (strcmp(host->route, "development_link") == 0) {
        function = dlsym(open_library("libcuda.so", RTLD_LOCAL), name);
    } else if (strcmp(host->route, "default") == 0) {
        if (!linked_find(name))
            open_library("libcuda.so.1", RTLD_GLOBAL);
        function = dlsym(RTLD_DEFAULT, name);
    } else if (strcmp(host->route, "proc") == 0) {
        function = find_by_proc_v1(name);
    } else if (strcmp(host->route, "proc_v2") == 0) {
        function = find_by_proc_v2(name, CU_GET_PROC_ADDRESS_DEFAULT);
    } else if (strcmp(host->route, "proc_per_thread") == 0) {
        function = find_by_proc_v2(name, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
    }
    if (!function)
        give_up(name);
    return function;
}

COMMAND(route)
{
    host->route = arguments[0];
}

/* By its bare name, so that only the caller's RUNPATH finds it. */
COMMAND(plugin)
{
    __typeof__(&script_main) run =
        dlsym(open_library("libhost_plugin.so", RTLD_LOCAL), "script_main");
    run(block.words, block.count);
}

static const char *file_holding(const void *address)
{
    Dl_info info;
    return address && dladdr(address, &info) ? basename(info.dli_fname) : "nothing";
}

COMMAND(symbol)
{
    void *handle = RTLD_DEFAULT;
    if (strcmp(arguments[0], "next") == 0)
        handle = RTLD_NEXT;
    else if (strcmp(arguments[0], "default") != 0)
        handle = open_library(arguments[0], RTLD_LOCAL);
    void *address = dlsym(handle, arguments[1]);
    const char *error = dlerror();
    say("%s in %s, %s", arguments[1], file_holding(address), error ? error : "no error");
}

COMMAND(proc)
{
    get_proc_v2 *get = driver_symbol("cuGetProcAddress_v2");
    void *address = NULL;
    CUdriverProcAddressQueryResult status = CU_GET_PROC_ADDRESS_SUCCESS;
    CUresult result = get(arguments[0], &address, (int)number(arguments[1]), 0, &status);
    say("%s in %s, result %d, status %d", arguments[0], file_holding(address), result, status);
}

COMMAND(open_and_close)
{
    dlclose(open_library(arguments[0], RTLD_LOCAL));
}

COMMAND(fail_dlopen)
{
    if (dlopen("libabsent.so", RTLD_NOW))
        give_up("libabsent.so");
}

COMMAND(show_dlerror)
{
    const char *error = dlerror();
    say("dlerror %s", error ? error : "none");
}

COMMAND(set_errno)
{
    errno = (int)number(arguments[0]);
}

COMMAND(show_errno)
{
    say("errno %d", errno);
}

const struct command symbol_commands[] = {
    {"route", 1, false, route}, /* One of those in route_find. */
    {"plugin", 0, true,
     plugin}, /* Runs the block in an RTLD_LOCAL library that links the driver. */
    {"symbol", 2, false, symbol}, /* dlsym in "default", "next" or a library, and a name. */
    {"proc", 2, false, proc},     /* cuGetProcAddress_v2 for a name and a version. */
    {"open_and_close", 1, false, open_and_close},
    {"fail_dlopen", 0, false, fail_dlopen},
    {"show_dlerror", 0, false, show_dlerror},
    {"set_errno", 1, false, set_errno},
    {"show_errno", 0, false, show_errno},
    {0},
};
