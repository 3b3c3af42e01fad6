#include "tools/snapshot/arch.h"

#include "common/base/file.h"
#include "common/host/library.h"
#include "tools/base/names.h"
#include "tools/base/sort.h"
#include "tools/launch/child.h"

#include <dlfcn.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 60 * 1000 /* Waking eight GPUs that nothing keeps open can take many seconds. */
};

/* The few functions of NVML that we call. Its header is no part of a compiler's toolkit. */
struct nvml {
    int (*init)(void);
    int (*count)(unsigned *count);
    int (*device)(unsigned index, void **device);
    int (*capability)(void *device, int *major, int *minor);
};

static const struct library_symbol nvml_symbols[] = {
    {"nvmlInit_v2", offsetof(struct nvml, init)},
    {"nvmlDeviceGetCount_v2", offsetof(struct nvml, count)},
    {"nvmlDeviceGetHandleByIndex_v2", offsetof(struct nvml, device)},
    {"nvmlDeviceGetCudaComputeCapability", offsetof(struct nvml, capability)},
};

static int compare_sms(const void *a, const void *b)
{
    return SORT_ORDER({*(const unsigned *)a, *(const unsigned *)b});
}

const char *arch_of_targets(const struct targets *targets)
{
    struct targets sorted = *targets;
    struct buffer text = {0};
    SORT(sorted.sms, sorted.count, compare_sms);
    for (size_t i = 0; i < sorted.count; i++)
        buffer_printf(&text, "%s%s", i ? "+" : "", targets_name(&sorted, i).text);
    return name_or(name_from_buffer(&text), name_of("cpu"));
}

/* The architecture that all GPUs share, or 0. NVML spares the program's start a cuInit, but it
 * ignores CUDA_VISIBLE_DEVICES, so only CUDA can choose among GPUs that differ. */
static unsigned ask_nvml(void)
{
    void *handle = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
    struct nvml nvml;
    unsigned count = 0;
    if (!handle || !library_bind(handle, nvml_symbols, ARRAY_COUNT(nvml_symbols), &nvml) ||
        nvml.init() || nvml.count(&count))
        return 0;
    unsigned shared = 0;
    for (unsigned i = 0; i < count; i++) {
        void *device;
        int major;
        int minor;
        if (nvml.device(i, &device) || nvml.capability(device, &major, &minor))
            return 0;
        unsigned sm = (unsigned)(major * 10 + minor);
        if (shared && sm != shared)
            return 0;
        shared = sm;
    }
    return shared;
}

static _Noreturn void answer(int fd)
{
    struct targets targets = {.sms = {ask_nvml()}};
    if (targets.sms[0])
        targets.count = 1;
    else
        targets_add_native(&targets);
    _exit(!file_write(fd, view_of(&targets, sizeof(targets))));
}

const char *arch_of_machine(void)
{
    int fd;
    pid_t pid = child_fork_helper(&fd);
    if (pid == 0)
        answer(fd);
    struct targets targets;
    bool has_answered = pid > 0 && child_read_helper(fd, &targets, sizeof(targets), PATIENCE_MS);
    return has_answered ? arch_of_targets(&targets) : NULL;
}
