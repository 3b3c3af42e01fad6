/* One loaded libnvrtc. A process may hold several. */
#pragma once

#include "common/host/build_id.h"

#include <nvrtc.h>

enum nvrtc_output {
    NVRTC_OUTPUT_PTX,
    NVRTC_OUTPUT_CUBIN,
    NVRTC_OUTPUT_LTO_IR,
    NVRTC_OUTPUT_OPTIX_IR,
    NVRTC_OUTPUT_LOG,
    NVRTC_OUTPUT_COUNT
};

/* Never freed; its library stays loaded. A function that this version lacks is NULL. */
struct nvrtc_library {
    struct nvrtc_library *next;
    struct object object;
    void *handle;
    char name[32]; /* Such as "nvrtc 13.0". */
    char builtins_name[64];
    bool resolves_paths; /* It puts the working folder before each relative path that it tries. */
    const struct nvrtc_identity *_Atomic identity;
    _Atomic bool holds_builtins;
    _Atomic bool is_altered; /* It was given a lasting option: see compiler_state.h. */

    __typeof__(nvrtcVersion) *version;
    __typeof__(nvrtcCompileProgram) *compile;
    __typeof__(nvrtcGetLoweredName) *get_lowered_name;
    struct {
        nvrtcResult (*get_size)(nvrtcProgram, size_t *);
        nvrtcResult (*get)(nvrtcProgram, char *);
    } outputs[NVRTC_OUTPUT_COUNT];
};

struct nvrtc_identity {
    struct build_id compiler, builtins;
};

/* The library that holds `function`. NULL if that is not an NVRTC, or memory ran out. */
struct nvrtc_library *nvrtc_library_of(const void *function);

/* NULL if the library, or the builtins library that it would open, cannot be identified. */
const struct nvrtc_identity *nvrtc_library_identify(struct nvrtc_library *library);

/* Loads the builtins library for good, so that NVRTC, which opens it by name, gets this copy. Call
 * after nvrtc_library_identify. False if the copy is not the one that was identified. */
bool nvrtc_library_hold_builtins(struct nvrtc_library *library);

/* Whether any loaded object that links NVRTC imports a symbol for which `is_sought` is true. The
 * answer is cached until another object is loaded, so always pass the same function. */
bool nvrtc_users_import(bool (*is_sought)(const char *symbol));
