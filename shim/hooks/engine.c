#include "shim/hooks/engine.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/host/library.h"
#include "common/host/loader.h"
#include "shim/hooks/early_variables.h"
#include "shim/hooks/guard.h"
#include "shim/hooks/jit_signal.h"
#include "shim/hooks/registry.h"
#include "shim/hooks/watched.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdlib.h>

static const struct engine_api *_Atomic handlers;
static atomic_bool is_off;
static atomic_bool has_missed_compiler;
static _Atomic uint64_t open_ns;

static uint64_t read_open_ns(void)
{
    return open_ns;
}

static const struct preload_api preload = {
    registry_take,     jit_signal_read,      jit_signal_is_watchable,
    read_open_ns,      watched_wrap_import,  early_variables_changed,
    fork_gate_install, &has_missed_compiler, &file_warnings_are_off};

/* Fork handlers run in reverse order. We register early, so that the host's run before ours. */
__attribute__((constructor)) static void watch_forks(void)
{
    fork_gate_install();
}

const struct engine_api *engine_if_open(void)
{
    return handlers;
}

bool engine_is_off(void)
{
    return is_off || (!handlers && text_is_word(view_of_string(getenv("JITLENS_MODE")), "off"));
}

/* LD_PRELOAD may name us by a relative path. The loader's origin stays right after a chdir. */
static void add_engine_path(struct buffer *path)
{
    Dl_info info;
    struct link_map *self = NULL;
    struct buffer link = {0};
    char *origin = (char *)buffer_extend(&link, PATH_MAX);
    if (origin && dladdr1(&preload, &info, (void **)&self, RTLD_DL_LINKMAP) &&
        dlinfo(self, RTLD_DI_ORIGIN, origin) == 0) {
        buffer_truncate(&link, strlen(origin));
        buffer_printf(&link, "/%s", basename(self->l_name));
        char *resolved = realpath(buffer_string(&link), NULL);
        const char *ours = resolved ? resolved : buffer_string(&link);
        buffer_add(path, view_of(ours, (size_t)(basename(ours) - ours)));
        free(resolved);
    }
    buffer_add_string(path, "jitlens/libjitlens-engine.so");
    buffer_release(&link);
}

static const struct engine_api *start(struct buffer *problem)
{
    struct buffer path = {0};
    add_engine_path(&path);
    void *handle = *buffer_string(&path) == '/' ? dlopen(buffer_string(&path), RTLD_LAZY) : NULL;
    const char *error = handle ? NULL : dlerror();
    __typeof__(jitlens_engine_start) *start_engine =
        handle ? library_symbol(handle, "jitlens_engine_start") : NULL;
    if (!start_engine)
        buffer_printf(problem, "switched off: %s", error ? error : "cannot find the engine");
    buffer_release(&path);
    return start_engine ? start_engine(ENGINE_VERSION, &preload) : NULL;
}

/* This takes no lock of ours: a thread in a constructor holds the loader's, and would deadlock if
 * it waited for a thread that is opening the engine. Racing threads get the same engine. */
const struct engine_api *engine_open(void)
{
    if (handlers || engine_is_off() || !loader_wait())
        return handlers;

    uint64_t start_ns = clock_monotonic_ns();
    struct buffer problem = {0};
    watch_forks();
    fork_hold();
    const struct engine_api *started = start(&problem);
    fork_allow();
    open_ns = clock_monotonic_ns() - start_ns;
    if (started)
        handlers = started;
    else if (!atomic_exchange(&is_off, true) && problem.size)
        file_warn(buffer_string(&problem));
    buffer_release(&problem);
    return started;
}

const struct engine_api *engine_open_for(const struct call *call)
{
    const struct engine_api *engine = engine_open();
    if (!engine && strncmp(call->name, "cu", 2) != 0)
        has_missed_compiler = true;
    return engine;
}

/* Only the engine parses settings, but we do not open it if the variable is absent. */
bool engine_wants_watched_hooks(void)
{
    if (!getenv("JITLENS_CHECK"))
        return false;
    struct guard guard;
    guard_enter(&guard);
    const struct engine_api *engine = engine_open();
    guard_leave(&guard);
    return engine && engine->checks_tensor_maps();
}
