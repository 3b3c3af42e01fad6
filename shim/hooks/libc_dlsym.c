#include "shim/hooks/libc_dlsym.h"

#include <dlfcn.h>

#ifdef __x86_64__
#define FIRST_GLIBC_VERSION "GLIBC_2.2.5"
#else
#define FIRST_GLIBC_VERSION "GLIBC_2.17"
#endif

dlsym_function *dlsym_of_libc(void)
{
    static dlsym_function *_Atomic found;
    if (!found)
        found = (dlsym_function *)dlvsym(RTLD_NEXT, "dlsym", FIRST_GLIBC_VERSION);
    return found;
}
