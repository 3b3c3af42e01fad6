/* NVRTC; see shim/api/hook_list.h. */
#pragma once

// clang-format off
#define NVRTC_GETTER_HOOKS(X, name) \
    X(NVRTC, name##Size, 0, (nvrtcProgram handle, size_t *size), (handle, size)) \
    X(NVRTC, name, 0, (nvrtcProgram handle, char *bytes), (handle, bytes))

#define NVRTC_HOOKS(X) \
    X(NVRTC, nvrtcCreateProgram, 0, \
      (nvrtcProgram *handle, const char *source, const char *name, int header_count, \
       const char *const *headers, const char *const *header_names), \
      (handle, source, name, header_count, headers, header_names)) \
    X(NVRTC, __nvrtcCPEx, 0, \
      (nvrtcProgram *handle, const char *source, const char *name, int header_count, \
       const char *const *headers, const char *const *header_names, int private_count, \
       const int *private_kinds, void *const *private_values), \
      (handle, source, name, header_count, headers, header_names, private_count, private_kinds, \
       private_values)) \
    X(NVRTC, nvrtcDestroyProgram, 0, (nvrtcProgram *handle), (handle)) \
    X(NVRTC, nvrtcAddNameExpression, 0, \
      (nvrtcProgram handle, const char *expression), (handle, expression)) \
    X(NVRTC, nvrtcSetFlowCallback, 0, \
      (nvrtcProgram handle, int (*callback)(void *, void *), void *payload), \
      (handle, callback, payload)) \
    X(NVRTC, nvrtcCompileProgram, 0, \
      (nvrtcProgram handle, int count, const char *const *options), (handle, count, options)) \
    X(NVRTC, nvrtcGetLoweredName, 0, \
      (nvrtcProgram handle, const char *expression, const char **lowered), \
      (handle, expression, lowered)) \
    NVRTC_GETTER_HOOKS(X, nvrtcGetPTX) \
    NVRTC_GETTER_HOOKS(X, nvrtcGetCUBIN) \
    NVRTC_GETTER_HOOKS(X, nvrtcGetLTOIR) \
    NVRTC_GETTER_HOOKS(X, nvrtcGetNVVM) \
    NVRTC_GETTER_HOOKS(X, nvrtcGetOptiXIR) \
    NVRTC_GETTER_HOOKS(X, nvrtcGetProgramLog) \
    X(NVRTC_UNKNOWN, nvrtcUnknown, 0, \
      (void *a, void *b, void *c, void *d, void *e, void *f, void *g, void *h, void *i, void *j), \
      (a, b, c, d, e, f, g, h, i, j))

/* Functions whose answer is the same whether a program was served or compiled. The PCH getters
 * tell of options that are never served. */
#define NVRTC_INDIFFERENT_FUNCTIONS \
    "nvrtcGetErrorString", "nvrtcGetNumSupportedArchs", "nvrtcGetPCHCreateStatus", \
    "nvrtcGetPCHHeapSize", "nvrtcGetPCHHeapSizeRequired", "nvrtcGetSupportedArchs", \
    "nvrtcSetPCHHeapSize", "nvrtcVersion", "nvrtcGetBundledHeadersInfo", \
    "nvrtcInstallBundledHeaders", "nvrtcRemoveBundledHeaders"

#define NVRTC_RESULT nvrtcResult
#define NVRTC_MISSING NVRTC_ERROR_INTERNAL_ERROR
#define NVRTC_EXPORTS(EXPORT, name) \
    EXPORT(name, name, libnvrtc.so.12) \
    EXPORT(name, name, libnvrtc.so.13) \
    EXPORT(name, name, libnvrtc.alt.so.12) \
    EXPORT(name, name, libnvrtc.alt.so.13)

/* nvrtcUnknown stands for any other function of libnvrtc that dlsym hands out. It passes on ten
 * words of arguments and one of result, whatever their types. */
#define NVRTC_UNKNOWN_RESULT uintptr_t
#define NVRTC_UNKNOWN_MISSING NVRTC_ERROR_INTERNAL_ERROR
#define NVRTC_UNKNOWN_EXPORTS(EXPORT, name)
// clang-format on
