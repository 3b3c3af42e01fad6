/* nvJitLink, libNVVM and the driver's linker; see shim/api/hook_list.h. Enumerations are ints and
 * handles are pointers here, since not every toolkit has the two libraries' headers. */
#pragma once

// clang-format off
#define LINK_HOOKS(X) NVJITLINK_HOOKS(X) NVVM_HOOKS(X) CULINK_HOOKS(X)

#define LINK_GETTER_HOOKS(X, family, name) \
    X(family, name##Size, 0, (void *handle, size_t *size), (handle, size)) \
    X(family, name, 0, (void *handle, void *out), (handle, out))

#define NVJITLINK_HOOKS(X) \
    X(NVJITLINK, nvJitLinkCreate, 0, \
      (void **handle, uint32_t count, const char *const *options), (handle, count, options)) \
    X(NVJITLINK, nvJitLinkDestroy, 0, (void **handle), (handle)) \
    X(NVJITLINK, nvJitLinkAddData, 0, \
      (void *handle, int type, const void *data, size_t size, const char *name), \
      (handle, type, data, size, name)) \
    X(NVJITLINK, nvJitLinkAddFile, 0, \
      (void *handle, int type, const char *path), (handle, type, path)) \
    X(NVJITLINK, nvJitLinkComplete, 0, (void *handle), (handle)) \
    LINK_GETTER_HOOKS(X, NVJITLINK, nvJitLinkGetErrorLog) \
    LINK_GETTER_HOOKS(X, NVJITLINK, nvJitLinkGetInfoLog) \
    LINK_GETTER_HOOKS(X, NVJITLINK, nvJitLinkGetLinkedCubin) \
    LINK_GETTER_HOOKS(X, NVJITLINK, nvJitLinkGetLinkedPtx) \
    LINK_GETTER_HOOKS(X, NVJITLINK, nvJitLinkGetLinkedLTOIR)

#define NVJITLINK_RESULT int
#define NVJITLINK_MISSING 6 /* NVJITLINK_ERROR_INTERNAL */
#define NVJITLINK_EXPORTS(EXPORT, name) \
    NVJITLINK_MAJOR(EXPORT, name, 12, libnvJitLink.so.12) \
    NVJITLINK_MAJOR(EXPORT, name, 13, libnvJitLink.so.13)
#define NVJITLINK_MAJOR(EXPORT, name, major, version) \
    EXPORT(name, name, version) \
    EXPORT(name, __##name##_##major##_0, version) \
    EXPORT(name, __##name##_##major##_1, version) \
    EXPORT(name, __##name##_##major##_2, version) \
    EXPORT(name, __##name##_##major##_3, version) \
    EXPORT(name, __##name##_##major##_4, version) \
    EXPORT(name, __##name##_##major##_5, version) \
    EXPORT(name, __##name##_##major##_6, version) \
    EXPORT(name, __##name##_##major##_7, version) \
    EXPORT(name, __##name##_##major##_8, version) \
    EXPORT(name, __##name##_##major##_9, version)

#define NVVM_HOOKS(X) \
    X(NVVM, nvvmCreateProgram, 0, (void **handle), (handle)) \
    X(NVVM, nvvmDestroyProgram, 0, (void **handle), (handle)) \
    X(NVVM, nvvmAddModuleToProgram, 0, \
      (void *handle, const char *data, size_t size, const char *name), (handle, data, size, name)) \
    X(NVVM, nvvmLazyAddModuleToProgram, 0, \
      (void *handle, const char *data, size_t size, const char *name), (handle, data, size, name)) \
    X(NVVM, nvvmVerifyProgram, 0, \
      (void *handle, int count, const char *const *options), (handle, count, options)) \
    X(NVVM, nvvmCompileProgram, 0, \
      (void *handle, int count, const char *const *options), (handle, count, options)) \
    LINK_GETTER_HOOKS(X, NVVM, nvvmGetProgramLog) \
    LINK_GETTER_HOOKS(X, NVVM, nvvmGetCompiledResult) \
    X(NVVM_PRIVATE, __nvvmHandle, 0, (uintptr_t code), (code))

#define NVVM_RESULT int
#define NVVM_MISSING 2 /* NVVM_ERROR_PROGRAM_CREATION_FAILURE */
#define NVVM_EXPORTS DRIVER_EXPORTS
#define NVVM_PRIVATE_RESULT uintptr_t
#define NVVM_PRIVATE_MISSING 0
#define NVVM_PRIVATE_EXPORTS DRIVER_EXPORTS

/* The first cuLinkCreate is not hooked, so its links are never followed. The first Add functions
 * are, because a program may use them on a link that is. */
#define CULINK_HOOKS(X) \
    X(DRIVER, cuLinkCreate_v2, 6050, \
      (unsigned count, CUjit_option *names, void **values, CUlinkState *state), \
      (count, names, values, state)) \
    CULINK_ADD_HOOKS(X, cuLinkAddData, cuLinkAddFile, 5050) \
    CULINK_ADD_HOOKS(X, cuLinkAddData_v2, cuLinkAddFile_v2, 6050) \
    X(DRIVER, cuLinkComplete, 5050, \
      (CUlinkState state, void **cubin, size_t *size), (state, cubin, size)) \
    X(DRIVER, cuLinkDestroy, 5050, (CUlinkState state), (state))
#define CULINK_ADD_HOOKS(X, add_data, add_file, since) \
    X(DRIVER, add_data, since, \
      (CUlinkState state, CUjitInputType type, void *data, size_t size, const char *name, \
       unsigned count, CUjit_option *names, void **values), \
      (state, type, data, size, name, count, names, values)) \
    X(DRIVER, add_file, since, \
      (CUlinkState state, CUjitInputType type, const char *path, unsigned count, \
       CUjit_option *names, void **values), \
      (state, type, path, count, names, values))
// clang-format on
