/* Checks of the driver, the GPUs and the environment. */
#include "common/base/array.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/compile/driver_compiler.h"
#include "common/compile/ptx_job.h"
#include "common/cuda/cuda_version.h"
#include "common/cuda/driver_switch.h"
#include "common/host/cpus.h"
#include "tools/cli/terminal.h"
#include "tools/commands/doctor/checks.h"

#include <stdlib.h>
#include <unistd.h>

void check_driver(const struct check_context *context, struct diagnosis *diagnosis)
{
    const struct gpus *gpus = context->gpus;
    if (gpus->driver_path) {
        buffer_printf(&diagnosis->seen, "for CUDA %s, %s",
                      cuda_version_text(gpus->driver_version).text, gpus->driver_path);
        return;
    }
    buffer_add_string(&diagnosis->seen, gpus->problem);
    diagnose(diagnosis, HEALTH_WARNING,
             "NVRTC is still cached, and inspect still works. In a container, pass the GPUs in.");
}

void check_gpus(const struct check_context *context, struct diagnosis *diagnosis)
{
    const struct gpus *gpus = context->gpus;
    for (size_t i = 0; i < gpus->count; i++) {
        buffer_printf(&diagnosis->seen, "%s%s (sm_%u)", i ? ", " : "", gpus->devices[i].name,
                      gpus->devices[i].sm);
        if (gpus->devices[i].sm != gpus->devices[0].sm)
            diagnose(diagnosis, HEALTH_WARNING,
                     "Libraries are cached only when all visible GPUs share a compute capability. "
                     "Choose such GPUs with CUDA_VISIBLE_DEVICES.");
    }
    if (gpus->driver_path && !gpus->count) {
        buffer_add_string(&diagnosis->seen, gpus->problem);
        diagnose(diagnosis, HEALTH_WARNING, "Check nvidia-smi and CUDA_VISIBLE_DEVICES.");
    }
}

/* With the options and the threads that a load of a large module would use. */
static void try_compiler(const struct ptx_compiler *compiler, unsigned sm,
                         struct diagnosis *diagnosis)
{
    struct image_entry entry = {.kind = CODE_PTX, .stored = view_of_string(TRIAL_PTX)};
    entry.size_bytes = entry.stored.size;
    struct ptx_job job = {compiler, &entry, sm, .options = "",
                          .threads = cpus_startable_threads(2)};
    struct entry result = {0};
    struct buffer errors = {0};
    enum reason reason = ptx_job_compile(&job, &result, &errors);
    if (reason == REASON_COMPILE_FAILED) {
        buffer_add_string(&diagnosis->seen, " failed on a trial kernel: ");
        buffer_add(&diagnosis->seen, text_trim(buffer_view(&errors)));
    } else if (reason) {
        buffer_add_string(&diagnosis->seen, " cannot be called");
    } else if (compiler->memory->refuses_threads) {
        buffer_add_string(&diagnosis->seen, ", which compiles a module on one thread");
    }
    if (reason)
        diagnose(diagnosis, HEALTH_WARNING,
                 "PTX is recorded, but left to the driver. A newer driver lets jitlens cache it.");
    buffer_release(&errors);
    entry_release(&result);
}

void check_compiler(const struct check_context *context, struct diagnosis *diagnosis)
{
    const struct gpus *gpus = context->gpus;
    struct ptx_compiler compiler;
    if (!gpus->driver_path)
        return;
    if (!driver_compiler_find(&compiler, gpus->driver_function, gpus->driver_version)) {
        buffer_add_string(&diagnosis->seen, "the driver's libnvidia-ptxjitcompiler was not found");
        diagnose(diagnosis, HEALTH_FAILED,
                 "Install the one of this driver's version, or mount it beside libcuda.");
        return;
    }
    buffer_add_string(&diagnosis->seen, compiler.path);
    try_compiler(&compiler, gpus->count ? gpus->devices[0].sm : 75, diagnosis);
    ptx_compiler_release(&compiler);
}

void check_switches(const struct check_context *context, struct diagnosis *diagnosis)
{
    static const char *const names[] = {"CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT",
                                        "CUDA_DISABLE_PTX_JIT", "CUDA_DISABLE_JIT"};
    struct buffer *seen = &diagnosis->seen;
    for (size_t i = 0; i < ARRAY_COUNT(names); i++) {
        const char *value = getenv(names[i]);
        if (driver_switch_is_on(value))
            buffer_printf(seen, "%s%s=%s", seen->size ? " " : "", names[i], value);
    }
    if (context->config->mode != MODE_CACHE)
        buffer_printf(seen, "%sJITLENS_MODE=%s", seen->size ? " " : "",
                      config_mode_name(context->config->mode));
    if (seen->size)
        diagnose(diagnosis, HEALTH_WARNING, "Unset these unless they are meant.");
    else
        buffer_add_string(seen, "none that forces or forbids JIT");
}

/* The loader searches for a bare name, and expands $LIB and the like. */
static bool is_missing(struct view entry)
{
    char *path = strndup((const char *)entry.data, entry.size);
    bool missing = path && strchr(path, '/') && !strchr(path, '$') && access(path, R_OK) != 0;
    free(path);
    return missing;
}

static void list_preloads(struct view list, struct diagnosis *diagnosis)
{
    bool after_ours = false;
    for (struct view word; text_next_word(&list, &word);) {
        for (struct view entry; text_next_field(&word, ':', &entry);) {
            bool is_ours = view_contains(entry, view_of_string("libjitlens.so"));
            after_ours |= is_ours;
            bool missing = entry.size && is_missing(entry);
            if ((is_ours && !missing) || !entry.size)
                continue;
            buffer_add_string(&diagnosis->seen, diagnosis->seen.size ? ", " : "");
            buffer_add(&diagnosis->seen, entry);
            if (missing) {
                buffer_add_string(&diagnosis->seen, " (cannot be read)");
                diagnose(diagnosis, is_ours ? HEALTH_FAILED : HEALTH_WARNING,
                         "Correct that path in LD_PRELOAD.");
            } else if (after_ours && view_contains(entry, view_of_string("asan"))) {
                diagnose(diagnosis, HEALTH_WARNING, "Put AddressSanitizer first in LD_PRELOAD.");
            }
        }
    }
}

void check_other_preloads(const struct check_context *context, struct diagnosis *diagnosis)
{
    struct buffer list = {0};
    buffer_printf(&list, "%s ", context->preloads ? context->preloads : "");
    file_read("/etc/ld.so.preload", 1 << 16, &list);
    list_preloads(buffer_view(&list), diagnosis);
    if (!diagnosis->seen.size)
        buffer_add_string(&diagnosis->seen, "none");
    buffer_release(&list);
}
