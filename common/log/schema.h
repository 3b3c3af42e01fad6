/* The names that the event log uses, for its writers and its reader alike. docs/log.md says what
 * each means. A new field is a word in LOG_FIELDS and a row there. */
#pragma once

enum {
    LOG_FORMAT = 1
};

// clang-format off
#define LOG_FIELDS(X) \
    /* Of every record, or of several kinds. */ \
    X(kind) X(start_us) X(api) X(tid) X(owner) X(build_id) X(result) X(elapsed_ns) X(stack) \
    X(object) X(address) X(path) X(version) X(name) X(arch) X(bytes) X(file) \
    /* process */ \
    X(format) X(run) X(pid) X(ppid) X(host) X(exe) X(argv) X(rank) X(mode) X(cache_dir) \
    X(store_dir) X(cache_dir_network) X(programs) X(tool) \
    /* driver and driver_cache */ \
    X(devices) X(environment) X(setup_ns) X(limit_bytes) X(used_bytes) X(disabled) X(writable) \
    X(filesystem) X(network) \
    /* register */ \
    X(images) X(kernels) X(addresses) \
    /* load, compile and link */ \
    X(id) X(pending) X(cache) X(reason) X(stored) X(tier) X(key) X(needs) X(input) X(miss) \
    X(cause) X(detail) X(source) X(compile_ns) X(waited_ns) X(remote_ns) \
    /* load */ \
    X(entries) X(isa) X(chosen) X(device) X(device_index) X(predicted) X(verdict) X(deferred) \
    X(driver_jit) X(threads) X(reuse) X(reuse_compiler) X(layout) X(zstd) \
    /* lookup */ \
    X(load) X(kernel) X(more_kernels) X(follows_compile) \
    /* compile and link */ \
    X(compiler) X(options) X(opaque) X(inputs) X(within) \
    /* tensormap */ \
    X(problem) X(broken) X(argument) X(value) X(rule) X(alignment) X(offset) X(launches) \
    X(suspects) X(launches_ago) \
    /* snapshot */ \
    X(action) X(caches) X(files) X(present_files) X(stored_bytes) X(arch_ns) X(busy_files)
// clang-format on

#define LOG_FIELD_AS_ENUM(name) LOG_FIELD_##name,
enum log_field {
    LOG_FIELDS(LOG_FIELD_AS_ENUM) LOG_FIELD_COUNT
};

/* The name as a string. One that LOG_FIELDS lacks does not compile. */
#define LOG_FIELD(name) ((void)LOG_FIELD_##name, #name)

/* The field `api` of a compiler that ran as a program. */
#define LOG_API_OF_PROGRAMS "exec"

/* The field `kind` of a record. */
enum log_kind {
    LOG_REGISTER,
    LOG_LOAD,
    LOG_COMPILE,
    LOG_LINK,
    LOG_EVENT_KIND_COUNT, /* Those above are the events that a report lists. */
    LOG_LOOKUP = LOG_EVENT_KIND_COUNT,
    LOG_PROCESS,
    LOG_DRIVER,
    LOG_DRIVER_CACHE,
    LOG_TENSORMAP,
    LOG_SNAPSHOT,
    LOG_RUN,
    LOG_TRUNCATED,
    LOG_KIND_COUNT
};

/* The field `cache`. */
enum cache_use {
    CACHE_NONE, /* There was nothing to compile. */
    CACHE_HIT,
    CACHE_MISS,
    CACHE_BYPASS,
    CACHE_USE_COUNT
};

/* The field `driver_jit`: what the driver did with PTX that was left to it. */
enum driver_jit {
    DRIVER_JIT_NONE,
    DRIVER_JIT_COMPILED,
    DRIVER_JIT_CACHED,
    DRIVER_JIT_UNKNOWN,
    DRIVER_JIT_COUNT
};

extern const char *const log_kind_names[LOG_KIND_COUNT];
extern const char *const cache_use_names[CACHE_USE_COUNT];
extern const char *const driver_jit_names[DRIVER_JIT_COUNT]; /* NULL for DRIVER_JIT_NONE. */
