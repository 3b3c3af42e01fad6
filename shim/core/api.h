/* What libjitlens.so, which every process loads, and the engine, which it opens at the first GPU
 * call, know of each other. */
#pragma once

#include "common/base/object.h"
#include "shim/core/hook_list.h"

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
CORE_HOOKS(DECLARE_REAL)

#define DECLARE_HANDLER(family, name, since, parameters, arguments) \
    family##_RESULT core_##name(const struct call *call, UNPARENTHESISED parameters);
CORE_HOOKS(DECLARE_HANDLER)

/* Whether WATCHED_HOOKS are wanted. */
bool core_checks_tensor_maps(void);

/* The last chance to log a registration. */
void core_before_unregister(void);

#define DECLARE_MEMBER(family, name, since, parameters, arguments) \
    __typeof__(core_##name) *handle_##name;
struct core_api {
    bool (*checks_tensor_maps)(void);
    void (*before_unregister)(void);
    CORE_HOOKS(DECLARE_MEMBER)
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
    /* Shows each registration that no earlier call showed. Its library stays loaded meanwhile,
     * so `visit` must be quick and leave the dynamic loader alone. */
    void (*take_registrations)(void (*visit)(const struct registration *, void *), void *context);
    struct jit_signal (*read_jit_signal)(void);
    /* If the driver asks for the entry point, it will ask us. */
    bool (*jit_signal_is_watchable)(void);
    /* How long opening the engine took. */
    uint64_t (*open_ns)(void);
    /* What `importer` is to call so that `symbol` passes through its watched hook, or NULL. */
    void *(*watch_import)(const struct object *importer, const char *symbol);
    /* See shim/hooks/early_variables.h. */
    bool (*early_variables_changed)(void);
};

/* The engine's one export. NULL when jitlens is off, or when `version` is not the engine's own. */
#define ENGINE_VERSION JITLENS_VERSION " " JITLENS_HOOKS_DIGEST
const struct core_api *jitlens_engine_start(const char *version, const struct preload_api *preload);
