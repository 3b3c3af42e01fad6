#include "shim/core/gpu.h"

#include "common/base/clock.h"
#include "shim/core/engine.h"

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

/* Threads may race here rather than wait, since the work enters the dynamic loader. */
static const struct gpu *learn(const struct call *call)
{
    static struct gpu *_Atomic known;
    if (known)
        return known;
    struct gpu *none = NULL;
    struct gpu *gpu = calloc(1, sizeof(*gpu));
    if (gpu && !(ask_driver(gpu, call) && atomic_compare_exchange_strong(&known, &none, gpu))) {
        free(gpu->device_sms);
        free(gpu);
    }
    return known;
}

static void record_devices(const struct gpu *gpu, struct record *record)
{
    record_begin_array(record, "devices");
    for (size_t i = 0; i < gpu->device_count; i++) {
        char name[128] = "";
        gpu->driver.cuDeviceGetName(name, sizeof(name) - 1, (CUdevice)i);
        record_begin_object(record, NULL);
        record_string(record, "name", name);
        record_string(record, "arch",
                      image_arch_text(CODE_SASS, (struct arch){.sm = gpu->device_sms[i]}).text);
        record_end_object(record);
    }
    record_end_array(record);
}

static void announce(const struct gpu *gpu, uint64_t start_ns)
{
    struct record record;
    record_init(&record, "driver");
    record_number(&record, "version", gpu->version);
    record_string(&record, "path", gpu->driver.path);
    record_devices(gpu, &record);
    switches_record(&record);
    record_number(&record, "setup_ns", engine.preload->open_ns() + clock_monotonic_ns() - start_ns);
    log_writer_append(engine.log, &record);
}

const struct gpu *gpu_get(const struct call *call, uint64_t *setup_ns)
{
    static atomic_uint generations_announced;
    uint64_t start_ns = clock_monotonic_ns();
    const struct gpu *gpu = learn(call);
    if (gpu && engine_is_first_time(&generations_announced)) {
        announce(gpu, start_ns);
        *setup_ns += clock_monotonic_ns() - start_ns;
    }
    return gpu;
}

const struct ptx_compiler *gpu_compiler(const struct gpu *gpu)
{
    static struct ptx_compiler *_Atomic known;
    if (known)
        return known;
    struct ptx_compiler *none = NULL;
    struct ptx_compiler *compiler = malloc(sizeof(*compiler));
    if (compiler && !(ptx_compiler_find(compiler, gpu->driver.path, gpu->version) &&
                      atomic_compare_exchange_strong(&known, &none, compiler))) {
        ptx_compiler_release(compiler);
        free(compiler);
    }
    return known;
}

struct select_target gpu_target(const struct gpu *gpu, size_t device)
{
    return (struct select_target){.sm = gpu->device_sms[device],
                                  .driver_version = gpu->version,
                                  .force_jit = gpu->switches.force_jit,
                                  .disable_jit = gpu->switches.disable_jit};
}
