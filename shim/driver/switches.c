#include "shim/driver/switches.h"

#include "common/base/array.h"
#include "common/cuda/driver_switch.h"

#include <pthread.h>
#include <stdlib.h>

enum effect {
    SHOWN_ONLY,
    FORCES_JIT,
    FORCES_TILE_JIT,
    DISABLES_JIT,
    DISABLES_CACHE,
    ALTERS_COMPILES
};

static const struct {
    const char *name;
    enum effect effect;
} variables[] = {
    {"CUDA_FORCE_PTX_JIT", FORCES_JIT},
    {"CUDA_FORCE_JIT", FORCES_JIT},
    {"CUDA_DISABLE_PTX_JIT", DISABLES_JIT},
    {"CUDA_DISABLE_JIT", DISABLES_JIT},
    {"CUDA_FORCE_TILE_JIT", FORCES_TILE_JIT},
    {"CUDA_DISABLE_TILE_JIT", SHOWN_ONLY},
    {"CUDA_CACHE_DISABLE", DISABLES_CACHE},
    {"CUDA_CACHE_PATH", SHOWN_ONLY},
    {"CUDA_CACHE_MAXSIZE", SHOWN_ONLY},
    {"CUDA_MODULE_LOADING", SHOWN_ONLY},
    {"CUDA_VISIBLE_DEVICES", SHOWN_ONLY},
    {"CUDA_DEVCODE_PATH", ALTERS_COMPILES},
    {"CUDA_FORCE_ALLOW_UNRESOLVED_EXTERNS", ALTERS_COMPILES},
    {"CUDA_PREFER_FAMILY_CONDITIONAL_BINARY", ALTERS_COMPILES},
    {"CUDA_TEST_UNKNOWN_FUTURE_SM_MAJOR", ALTERS_COMPILES},
    {"CUDA_TEST_UNKNOWN_FUTURE_SM_MINOR", ALTERS_COMPILES},
    /* nvJitLink 13.5 reads these, so the compiler in that release's driver may read them too. */
    {"FINALIZER_CUBIE", ALTERS_COMPILES},
    {"FINALIZER_USE_LEGACY_ELF_BUILDER", ALTERS_COMPILES},
};

static char *values[ARRAY_COUNT(variables)];
static struct switches switches;

static void apply(enum effect effect, const char *value)
{
    bool is_on = driver_switch_is_on(value);
    switches.force_jit |= effect == FORCES_JIT && is_on;
    switches.force_tile_jit |= effect == FORCES_TILE_JIT && is_on;
    switches.disable_jit |= effect == DISABLES_JIT && is_on;
    switches.cache_disabled |= effect == DISABLES_CACHE && is_on;
    switches.alters_compiles |= effect == ALTERS_COMPILES && *value && strcmp(value, "0") != 0;
}

static void read_environment(void)
{
    for (size_t i = 0; i < ARRAY_COUNT(variables); i++) {
        const char *value = getenv(variables[i].name);
        if (value) {
            values[i] = strdup(value);
            apply(variables[i].effect, value);
        }
    }
}

struct switches switches_get(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_environment);
    return switches;
}

void switches_record(struct record *record)
{
    record_begin_object(record, LOG_FIELD(environment));
    for (size_t i = 0; i < ARRAY_COUNT(variables); i++)
        record_string(record, variables[i].name, values[i]);
    record_end_object(record);
}
