#include "shim/driver/gpu.h"

#include "common/base/clock.h"
#include "common/compile/driver_compiler.h"
#include "common/host/library.h"
#include "common/host/loader.h"
#include "shim/engine/engine.h"

#include <stdatomic.h>
#include <stdlib.h>

static unsigned ask_sm(const struct driver *driver, CUdevice device)
{
    int major = 0;
    int minor = 0;
    if (driver->cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                                     device) ||
        driver->cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device))
        return 0;
    return (unsigned)(major * 10 + minor);
}

static bool ask_driver(struct gpu *gpu, const struct call *call)
{
    int version = 0;
    int count = 0;
    if (!driver_bind(&gpu->driver, call->real) || gpu->driver.cuDriverGetVersion(&version) ||
        gpu->driver.cuDeviceGetCount(&count) || count <= 0)
        return false;
    gpu->version = (unsigned)version;
    gpu->switches = switches_get();
    gpu->device_count = (size_t)count;
    gpu->device_sms = calloc(gpu->device_count, sizeof(*gpu->device_sms));
    if (!gpu->device_sms)
        return false;
    for (int i = 0; i < count; i++) {
        gpu->device_sms[i] = ask_sm(&gpu->driver, i);
        gpu->devices_differ |= gpu->device_sms[i] != gpu->device_sms[0];
        if (gpu->device_sms[i] == 0)
            return false;
    }
    return true;
}

/* Takes no lock, since it enters the dynamic loader. If threads race, the first result is kept. */
static const struct gpu *query_once(const struct call *call)
{
    static struct gpu *_Atomic known;
    if (known || !loader_wait())
        return known;
    struct gpu *none = NULL;
    struct gpu *gpu = calloc(1, sizeof(*gpu));
    if (gpu && !(ask_driver(gpu, call) && atomic_compare_exchange_strong(&known, &none, gpu))) {
        free(gpu->device_sms);
        free(gpu);
    }
    return known;
}

static _Atomic uint64_t setup_in_init_ns;

/* The driver is bound here, so that no load needs the dynamic loader for it. */
CUresult engine_cuInit(const struct call *call, unsigned flags)
{
    switches_get();
    CUresult result = CALL_REAL(call, cuInit)(flags);
    uint64_t start_ns = clock_monotonic_ns();
    if (result == CUDA_SUCCESS && query_once(call) && !setup_in_init_ns)
        setup_in_init_ns = clock_monotonic_ns() - start_ns;
    return result;
}

static void record_devices(const struct gpu *gpu, struct record *record)
{
    record_begin_array(record, LOG_FIELD(devices));
    for (size_t i = 0; i < gpu->device_count; i++) {
        char name[128] = "";
        gpu->driver.cuDeviceGetName(name, sizeof(name) - 1, (CUdevice)i);
        record_begin_object(record, NULL);
        record_string(record, LOG_FIELD(name), name);
        record_string(record, LOG_FIELD(arch),
                      image_arch_text(CODE_SASS, (struct arch){.sm = gpu->device_sms[i]}).text);
        record_end_object(record);
    }
    record_end_array(record);
}

static void log_driver(const struct gpu *gpu, uint64_t start_ns)
{
    struct record record;
    record_init(&record, log_kind_names[LOG_DRIVER]);
    record_number(&record, LOG_FIELD(version), gpu->version);
    record_string(&record, LOG_FIELD(path), gpu->driver.path);
    record_devices(gpu, &record);
    switches_record(&record);
    uint64_t earlier_ns = engine.preload->open_ns() + setup_in_init_ns;
    record_number(&record, LOG_FIELD(setup_ns), earlier_ns + clock_monotonic_ns() - start_ns);
    log_writer_append(engine.log, &record);
}

const struct gpu *gpu_get(const struct call *call, uint64_t *setup_ns)
{
    static atomic_uint generations_logged;
    uint64_t start_ns = clock_monotonic_ns();
    const struct gpu *gpu = query_once(call);
    if (gpu && engine_is_first_time(&generations_logged)) {
        log_driver(gpu, start_ns);
        *setup_ns += clock_monotonic_ns() - start_ns;
    }
    return gpu;
}

const struct ptx_compiler *gpu_compiler(const struct gpu *gpu)
{
    static struct ptx_compiler *_Atomic known;
    static atomic_bool is_absent; /* The search may enter the dynamic loader, so it is made once. */
    struct ptx_compiler *compiler = known || is_absent ? NULL : malloc(sizeof(*compiler));
    if (!compiler)
        return known;
    const void *driver_function = (const void *)gpu->driver.cuDriverGetVersion;
    struct ptx_compiler *none = NULL;
    bool found = driver_compiler_find(compiler, driver_function, gpu->version);
    is_absent = !found && !loader_is_busy();
    if (!found || !atomic_compare_exchange_strong(&known, &none, compiler)) {
        ptx_compiler_release(compiler);
        free(compiler);
    }
    return known;
}

enum gpu_compiler_state gpu_open_compiler(const struct gpu *gpu)
{
    static _Atomic enum gpu_compiler_state state = COMPILER_UNOPENED;
    const struct ptx_compiler *compiler = gpu_compiler(gpu);
    if (state != COMPILER_UNOPENED || !compiler || !loader_wait())
        return state;
    void *handle = ptx_compiler_load(compiler);
    if (handle)
        state = library_symbol(handle, JIT_SIGNAL_SYMBOL) ? COMPILER_SIGNALS : COMPILER_SILENT;
    return handle ? state : COMPILER_UNUSABLE;
}

struct select_target gpu_target(const struct gpu *gpu, size_t device)
{
    return (struct select_target){.sm = gpu->device_sms[device],
                                  .driver_version = gpu->version,
                                  .force_jit = gpu->switches.force_jit,
                                  .force_tile_jit = gpu->switches.force_tile_jit,
                                  .disable_jit = gpu->switches.disable_jit};
}
