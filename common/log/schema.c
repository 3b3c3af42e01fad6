#include "common/log/schema.h"

const char *const log_kind_names[LOG_KIND_COUNT] = {[LOG_REGISTER] = "register",
                                                    [LOG_LOAD] = "load",
                                                    [LOG_COMPILE] = "compile",
                                                    [LOG_LINK] = "link",
                                                    [LOG_LOOKUP] = "lookup",
                                                    [LOG_PROCESS] = "process",
                                                    [LOG_DRIVER] = "driver",
                                                    [LOG_DRIVER_CACHE] = "driver_cache",
                                                    [LOG_TENSORMAP] = "tensormap",
                                                    [LOG_SNAPSHOT] = "snapshot",
                                                    [LOG_RUN] = "run",
                                                    [LOG_TRUNCATED] = "truncated"};

const char *const cache_use_names[CACHE_USE_COUNT] = {
    [CACHE_NONE] = "none", [CACHE_HIT] = "hit", [CACHE_MISS] = "miss", [CACHE_BYPASS] = "bypass"};

const char *const driver_jit_names[DRIVER_JIT_COUNT] = {[DRIVER_JIT_COMPILED] = "compiled",
                                                        [DRIVER_JIT_CACHED] = "cached",
                                                        [DRIVER_JIT_UNKNOWN] = "unknown"};
