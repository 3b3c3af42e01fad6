/* Another interposer of dlsym, as profilers and overlays are. It wraps cuModuleLoadDataEx, and says
 * so at each call. */
#include <cuda.h>
#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

#ifdef __x86_64__
#define FIRST_GLIBC_VERSION "GLIBC_2.2.5"
#else
#define FIRST_GLIBC_VERSION "GLIBC_2.17"
#endif

typedef void *dlsym_function(void *handle, const char *symbol);

static __typeof__(cuModuleLoadDataEx) *wrapped;

static CUresult load(CUmodule *module, const void *image, unsigned count, CUjit_option *names,
                     void **values)
{
    static const char line[] = "the other interposer saw a load\n";
    if (write(STDOUT_FILENO, line, sizeof(line) - 1) < 0)
        return CUDA_ERROR_UNKNOWN;
    return wrapped(module, image, count, names, values);
}

__attribute__((visibility("default"))) void *dlsym(void *handle, const char *symbol)
{
    static dlsym_function *next;
    if (!next) {
        dlsym_function *of_libc = (dlsym_function *)dlvsym(RTLD_NEXT, "dlsym", FIRST_GLIBC_VERSION);
        next = (dlsym_function *)of_libc(RTLD_NEXT, "dlsym");
    }
    void *found = next(handle, symbol);
    if (!found || strcmp(symbol, "cuModuleLoadDataEx") != 0)
        return found;
    wrapped = (__typeof__(wrapped))found;
    return (void *)load;
}
