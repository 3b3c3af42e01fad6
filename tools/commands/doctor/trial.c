/* Whether the preload takes effect: a child loads one kernel twice, with a store and a log of its
 * own, and the log must show a miss and a hit. */
#include "common/base/array.h"
#include "common/host/library.h"
#include "tools/commands/doctor/checks.h"
#include "tools/files/temp_folder.h"
#include "tools/findings/remedies.h"
#include "tools/launch/child.h"
#include "tools/launch/preload.h"
#include "tools/summary/summary.h"

#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

enum trial_end {
    TRIAL_LOADED,
    TRIAL_NOT_PRELOADED = 10,
    TRIAL_NO_ENGINE,
    TRIAL_NO_CONTEXT,
    TRIAL_LOAD_FAILED
};

static int find_shim(struct dl_phdr_info *info, size_t size, void *path)
{
    (void)size;
    bool is_ours = strcmp(basename(info->dlpi_name), "libjitlens.so") == 0;
    if (is_ours)
        buffer_printf(path, "%.*sjitlens/libjitlens-engine.so",
                      (int)(basename(info->dlpi_name) - info->dlpi_name), info->dlpi_name);
    return is_ours;
}

static enum trial_end load_twice(void *driver)
{
    /* Padded, since only PTX of some size is compiled on several threads. */
    static char ptx[16 * 1024];
    snprintf(ptx, sizeof(ptx), "%-*s", (int)sizeof(ptx) - 1, TRIAL_PTX);
#define DRIVER(name) ((__typeof__(&(name)))dlsym(driver, #name))
    CUcontext context;
    if (!DRIVER(cuInit) || DRIVER(cuInit)(0) || DRIVER(cuDevicePrimaryCtxRetain)(&context, 0) ||
        DRIVER(cuCtxSetCurrent)(context))
        return TRIAL_NO_CONTEXT;
    for (int i = 0; i < 2; i++) {
        CUmodule module;
        if (DRIVER(cuModuleLoadData)(&module, ptx) || DRIVER(cuModuleUnload)(module))
            return TRIAL_LOAD_FAILED;
    }
    return TRIAL_LOADED;
}

int trial_run(void)
{
    struct buffer engine = {0};
    bool is_preloaded = object_walk(find_shim, &engine);
    bool has_engine = is_preloaded && library_open(buffer_string(&engine), 0);
    buffer_release(&engine);
    if (!has_engine)
        return is_preloaded ? TRIAL_NO_ENGINE : TRIAL_NOT_PRELOADED;
    void *driver = library_open("libcuda.so.1", 0);
    return driver ? (int)load_twice(driver) : TRIAL_NO_CONTEXT;
}

static void isolate(const char *folder)
{
    static const char *const settings[][2] = {
        {"JITLENS_MODE", "cache"},  {"JITLENS_NOTICES", "off"}, {"JITLENS_SEEDS", "none"},
        {"JITLENS_REMOTE", "none"}, {"JITLENS_MAX_SIZE", "1G"}, {"CUDA_CACHE_DISABLE", "1"}};
    for (size_t i = 0; i < ARRAY_COUNT(settings); i++)
        setenv(settings[i][0], settings[i][1], 1);
    setenv("JITLENS_CACHE_DIR", folder, 1);
    setenv("JITLENS_LOG_DIR", folder, 1);
    unsetenv("CUDA_DISABLE_PTX_JIT");
    unsetenv("CUDA_DISABLE_JIT");
}

static void judge_unserved(const struct summary *summary, struct diagnosis *diagnosis)
{
    const struct grouping *reasons =
        &summary->by[summary->by[BY_BYPASS].count ? BY_BYPASS : BY_STORE_FAULT];
    const char *reason = reasons->count ? reasons->groups[0].key.reason : NULL;
    const char *remedy = remedies_find(reason);
    buffer_printf(&diagnosis->seen, "sees loads, but did not serve a trial kernel (%s)",
                  reason ? reason : "no reason recorded");
    if (reason && reason_from_name(reason) == REASON_DRIVER_SWITCH && summary->switches.name) {
        buffer_printf(&diagnosis->seen, ": %s", summary->switches.name);
        remedy = "Unset the one that changes how the driver compiles.";
    }
    diagnose(diagnosis, HEALTH_WARNING, remedy ? remedy : "Try without the other preloads.");
}

static void judge_log(const char *folder, struct diagnosis *diagnosis)
{
    struct summary summary = {0};

    summary_read(&summary, (struct log_selection){.paths = (const char *[]){folder, NULL}});
    if (summary.total.cache[CACHE_HIT]) {
        buffer_add_string(&diagnosis->seen,
                          "takes effect: a trial kernel was compiled and then served");
    } else if (summary.total.events) {
        judge_unserved(&summary, diagnosis);
    } else {
        buffer_add_string(&diagnosis->seen, "is loaded, but saw none of a trial's loads");
        diagnose(diagnosis, HEALTH_FAILED, "Try without the other preloads.");
    }
    summary_release(&summary);
}

static void judge_trial(int end, bool has_gpu, const char *folder, struct diagnosis *diagnosis)
{
    if (end == TRIAL_LOADED) {
        judge_log(folder, diagnosis);
    } else if (end == TRIAL_NO_CONTEXT && has_gpu) {
        buffer_add_string(&diagnosis->seen,
                          "loads, but the first GPU gave no context to try it in");
        diagnose(diagnosis, HEALTH_WARNING,
                 "Check its free memory and its compute mode with nvidia-smi.");
    } else if (end == TRIAL_NO_CONTEXT) {
        buffer_add_string(&diagnosis->seen, "loads, with its engine; no GPU to try a kernel on");
    } else if (end == TRIAL_NOT_PRELOADED || end == TRIAL_NO_ENGINE) {
        buffer_printf(&diagnosis->seen, "%s could not be loaded",
                      end == TRIAL_NO_ENGINE ? "libjitlens-engine.so" : "libjitlens.so");
        diagnose(diagnosis, HEALTH_FAILED,
                 "Install jitlens again, on a filesystem that allows execution.");
    } else {
        buffer_add_string(&diagnosis->seen, end == TRIAL_LOAD_FAILED
                                                ? "the driver refused a trial kernel"
                                                : "a trial under the preload crashed");
        diagnose(diagnosis, HEALTH_FAILED, "Check the driver, and try without the other preloads.");
    }
}

void check_preload(const struct check_context *context, struct diagnosis *diagnosis)
{
    char *folder = temp_folder_make();
    if (!folder) {
        buffer_add_string(&diagnosis->seen, "not tried: no temporary folder could be made");
        diagnose(diagnosis, HEALTH_WARNING, "Set TMPDIR to a writable folder.");
    } else {
        const char *argv[] = {"jitlens", "doctor", TRIAL_OPTION, NULL};
        isolate(folder);
        judge_trial(preload_export() ? child_run_tool(argv) : TRIAL_NOT_PRELOADED,
                    context->gpus->count > 0, folder, diagnosis);
    }
    temp_folder_remove(folder);
}
