#include "shim/core/engine.h"

#include "common/base/config_typos.h"
#include "common/base/cpus.h"
#include "common/base/file.h"
#include "common/cache/claim.h"

#include <pthread.h>

struct engine engine;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static bool is_on;

void engine_lock(void)
{
    pthread_mutex_lock(&mutex);
}

void engine_unlock(void)
{
    pthread_mutex_unlock(&mutex);
}

unsigned engine_threads(unsigned useful)
{
    if (engine.config.threads)
        return cpus_startable_threads(engine.config.threads);
    unsigned share = useful > 1 ? claim_share_of(engine.tiers, cpus_allowed()) : 1;
    return cpus_startable_threads(share < useful ? share : useful);
}

static void begin_child(void)
{
    engine.generation++;
    log_writer_after_fork(engine.log);
    engine_unlock();
}

static void start(void)
{
    if (!config_load(&engine.config) || engine.config.mode == MODE_OFF)
        return;
    if (!engine.config.run) /* Else `jitlens run` has warned. */
        config_typos_warn();
    engine.store = store_open(&engine.config);
    engine.tiers = engine.store ? tiers_open(&engine.config, engine.store) : NULL;
    engine.log = log_writer_open(&engine.config);
    is_on =
        engine.tiers && engine.log && pthread_atfork(engine_lock, engine_unlock, begin_child) == 0;
}

__attribute__((destructor)) static void flush(void)
{
    if (!is_on)
        return;
    store_flush(engine.store);
    log_writer_flush(engine.log);
}

__attribute__((visibility("default"))) const struct core_api *
jitlens_engine_start(const char *version, const struct preload_api *preload)
{
#define AS_HANDLER(family, name, ...) core_##name,
    static const struct core_api handlers = {core_checks_tensor_maps, core_before_unregister,
                                             CORE_HOOKS(AS_HANDLER)};
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    if (strcmp(version, ENGINE_VERSION) != 0) {
        file_warn("switched off: libjitlens.so and its engine come from different builds");
        return NULL;
    }
    engine_lock();
    if (!engine.preload)
        engine.preload = preload;
    engine_unlock();
    pthread_once(&once, start);
    return is_on ? &handlers : NULL;
}
