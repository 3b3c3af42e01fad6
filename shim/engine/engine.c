#include "shim/engine/engine.h"

#include "common/cache/claim.h"
#include "common/config/config_typos.h"
#include "common/host/cpus.h"

#include <pthread.h>

struct engine engine;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static bool is_on;

/* Before glibc 2.35, the first use of a library's thread-local storage takes the loader's lock. */
static _Thread_local volatile bool first_thread_local;

void engine_lock(void)
{
    fork_hold();
    pthread_mutex_lock(&mutex);
}

void engine_unlock(void)
{
    pthread_mutex_unlock(&mutex);
    fork_allow();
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
    pthread_mutex_init(&mutex, NULL);
}

static void start(void)
{
    first_thread_local = true;
    if (!config_load(&engine.config) || engine.config.mode == MODE_OFF)
        return;
    if (!engine.config.run) /* Else `jitlens run` has warned. */
        config_typos_warn();
    engine.store = store_open(&engine.config);
    engine.tiers = engine.store ? tiers_open(&engine.config, engine.store) : NULL;
    engine.log = log_writer_open(&engine.config);
    is_on = engine.tiers && engine.log;
    if (is_on)
        fork_call_in_child(begin_child);
}

__attribute__((destructor)) static void flush(void)
{
    if (!is_on)
        return;
    store_flush(engine.store);
    log_writer_flush(engine.log);
}

bool engine_start(const struct preload_api *preload)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    fork_gate_share(preload->fork_gate());
    engine_lock();
    if (!engine.preload)
        engine.preload = preload;
    engine_unlock();
    pthread_once(&once, start);
    return is_on;
}
