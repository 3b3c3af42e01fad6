/* What libjitlens.so, which every process loads, and the engine, which it opens at the first GPU
 * call, know of each other. */
#pragma once

#include "common/host/fork.h"
#include "common/host/object.h"
#include "shim/api/hook_list.h"

#include <cuda.h>
#include <nvrtc.h>
#include <stdbool.h>
#include <stdint.h>

/* cuda.h gives these names to later versions of the functions. */
#undef cuGetProcAddress
#undef cuLinkAddData
#undef cuLinkAddFile

#define UNPARENTHESISED(...) __VA_ARGS__

/* One call by the application. While the engine handles it, hooks on this thread pass straight
 * through, cancellation waits, and errno and dlerror are the engine's to change. */
struct call {
    void *real; /* What the application would have reached without us. */
    const void *caller;
    const char *name;
};

/* The real function, with the type of `name`. */
#define CALL_REAL(call, name) ((real_##name *)(call)->real)

#define DECLARE_REAL(family, name, since, parameters, arguments) \
    typedef family##_RESULT real_##name parameters;
ENGINE_HOOKS(DECLARE_REAL)

#define DECLARE_HANDLER(family, name, since, parameters, arguments) \
    family##_RESULT engine_##name(const struct call *call, UNPARENTHESISED parameters);
ENGINE_HOOKS(DECLARE_HANDLER)

/* Whether WATCHED_HOOKS are wanted. */
bool engine_checks_tensor_maps(void);

/* The last chance to log a registration. */
void engine_before_unregister(void);

/* Called before main. If this process is a compiler whose result is cached, or whose run we
 * supervise, it does not return. */
void engine_start_program(char **argv, bool may_be_compiler);

/* Set for the processes below a supervised compiler: where they report their accesses. */
#define ACCESS_LOG_VARIABLE "_JITLENS_ACCESS_LOG"

#define DECLARE_MEMBER(family, name, since, parameters, arguments) \
    __typeof__(engine_##name) *handle_##name;
struct engine_api {
    bool (*checks_tensor_maps)(void);
    void (*before_unregister)(void);
    void (*start_program)(char **argv, bool may_be_compiler);
    ENGINE_HOOKS(DECLARE_MEMBER)
};

struct registration {
    const void *wrapper;
    uint64_t time_us;
    uint32_t kernel_count;
};

#define JIT_SIGNAL_SYMBOL "__cuda_CallJitEntryPoint"

/* What the driver's private JIT entry point has shown so far. */
struct jit_signal {
    bool watched;           /* The driver asked us for the entry point. */
    uint32_t compiles_here; /* On this thread. */
    uint32_t compiles;
};

struct preload_api {
    /* Calls `visit` for each registration since the last call. Its library stays loaded meanwhile,
     * so `visit` must be quick and leave the dynamic loader alone. */
    void (*take_registrations)(void (*visit)(const struct registration *, void *), void *context);
    struct jit_signal (*read_jit_signal)(void);
    /* Whether the driver's look-up of JIT_SIGNAL_SYMBOL would reach our hook. */
    bool (*jit_signal_is_watchable)(void);
    /* How long opening the engine took. */
    uint64_t (*open_ns)(void);
    /* What `importer` is to call so that `symbol` passes through its watched hook, or NULL. */
    void *(*watch_import)(const struct object *importer, const char *symbol);
    /* See shim/hooks/early_variables.h. */
    bool (*early_variables_changed)(void);
    const struct fork_gate *(*fork_gate)(void);
    /* Whether NVRTC, nvJitLink or libNVVM was called while it could not be watched. */
    _Atomic bool *has_missed_compiler;
    const bool *warnings_are_off;
};

/* The engine's one export. NULL when jitlens is off, or when `version` is not the engine's own. */
#define ENGINE_VERSION JITLENS_VERSION " " JITLENS_HOOKS_DIGEST
const struct engine_api *jitlens_engine_start(const char *version,
                                              const struct preload_api *preload);
