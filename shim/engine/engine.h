/* The engine's process-wide state. It is never torn down: hooks run after destructors too. */
#pragma once

#include "common/cache/tiers.h"
#include "common/config/config.h"
#include "common/log/writer.h"
#include "shim/api/api.h"

#include <stdatomic.h>

struct engine {
    struct config config;
    struct store *store; /* For counts, and for what never leaves this machine. */
    struct tiers *tiers;
    struct log_writer *log;
    const struct preload_api *preload;
    unsigned generation; /* Rises in the child of each fork, which has a log of its own. */
};

/* Complete before any handler runs. */
extern struct engine engine;

/* Reads the settings and fills `engine`, at the first call. False if jitlens is off. */
bool engine_start(const struct preload_api *preload);

/* One lock for the engine's small tables; a fork waits for it. Never call the driver, a compiler,
 * the store or the dynamic loader while holding it. */
void engine_lock(void);
void engine_unlock(void);

/* The threads for a compile whose claim is held, and that has work for `useful` ones. */
unsigned engine_threads(unsigned useful);

/* True at the first call in each process, including a forked child. The counter starts at 0. */
static inline bool engine_is_first_time(atomic_uint *generations_seen)
{
    unsigned generations = engine.generation + 1;
    return atomic_exchange(generations_seen, generations) != generations;
}
