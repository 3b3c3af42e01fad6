#include "shim/core/load/driver_cache.h"

#include "common/base/nvidia_cache.h"
#include "shim/core/engine.h"
#include "shim/core/switches.h"

#include <stdatomic.h>

enum {
    MEASURE_BUDGET_NS = 20 * 1000 * 1000
};

void driver_cache_log(bool driver_compiled)
{
    static atomic_uint described, measured;
    bool measures = driver_compiled && engine_is_first_time(&measured);
    if (!engine_is_first_time(&described) && !measures)
        return;

    struct nvidia_cache cache;
    nvidia_cache_find(&cache);
    struct record record;
    record_init(&record, "driver_cache");
    record_string(&record, "path", cache.path);
    record_number(&record, "limit_bytes", cache.limit_bytes);
    if (switches_get().cache_disabled)
        record_bool(&record, "disabled", true);
    else if (!cache.is_disabled)
        record_bool(&record, "writable", cache.is_writable);
    if (*cache.filesystem.name) {
        record_string(&record, "filesystem", cache.filesystem.name);
        record_bool(&record, "network", cache.filesystem.is_network);
    }
    if (measures && cache.is_writable) {
        nvidia_cache_measure(&cache, MEASURE_BUDGET_NS);
        record_number(&record, "used_bytes", cache.used_bytes);
    }
    log_writer_append(engine.log, &record);
    nvidia_cache_release(&cache);
}
