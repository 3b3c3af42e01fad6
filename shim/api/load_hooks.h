/* The driver's loaders and look-ups; see shim/api/hook_list.h. */
#pragma once

// clang-format off
#define LOAD_HOOKS(X) \
    X(DRIVER, cuInit, 2000, (unsigned flags), (flags)) \
    X(DRIVER, cuModuleLoad, 2000, (CUmodule *module, const char *path), (module, path)) \
    X(DRIVER, cuModuleLoadData, 2000, (CUmodule *module, const void *image), (module, image)) \
    X(DRIVER, cuModuleLoadFatBinary, 2000, (CUmodule *module, const void *image), (module, image)) \
    X(DRIVER, cuModuleLoadDataEx, 2010, \
      (CUmodule *module, const void *image, unsigned count, CUjit_option *names, void **values), \
      (module, image, count, names, values)) \
    X(DRIVER, cuModuleUnload, 2000, (CUmodule module), (module)) \
    X(DRIVER, cuModuleGetFunction, 2000, \
      (CUfunction *function, CUmodule module, const char *name), (function, module, name)) \
    X(DRIVER, cuLibraryLoadData, 12000, \
      (CUlibrary *library, const void *image, CUjit_option *names, void **values, unsigned count, \
       CUlibraryOption *library_names, void **library_values, unsigned library_count), \
      (library, image, names, values, count, library_names, library_values, library_count)) \
    X(DRIVER, cuLibraryLoadFromFile, 12000, \
      (CUlibrary *library, const char *path, CUjit_option *names, void **values, unsigned count, \
       CUlibraryOption *library_names, void **library_values, unsigned library_count), \
      (library, path, names, values, count, library_names, library_values, library_count)) \
    X(DRIVER, cuLibraryUnload, 12000, (CUlibrary library), (library)) \
    X(DRIVER, cuLibraryGetKernel, 12000, \
      (CUkernel *kernel, CUlibrary library, const char *name), (kernel, library, name)) \
    X(DRIVER, cuLibraryGetModule, 12000, (CUmodule *module, CUlibrary library), (module, library)) \
    X(DRIVER, cuLibraryGetGlobal, 12000, \
      (CUdeviceptr *address, size_t *size, CUlibrary library, const char *name), \
      (address, size, library, name)) \
    X(DRIVER, cuLibraryGetManaged, 12000, \
      (CUdeviceptr *address, size_t *size, CUlibrary library, const char *name), \
      (address, size, library, name))
// clang-format on
