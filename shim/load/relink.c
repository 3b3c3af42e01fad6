#include "shim/load/relink.h"

#include "common/base/clock.h"

enum reason relink_key(const struct load *load, const struct ptx_job *job, struct digest *digest)
{
    /* cuLink* may treat options and logs differently from a load, so we support neither. */
    if (*job->options || jit_options_want_log(&load->request->options))
        return REASON_UNKNOWN_OPTION;
    if (load->gpu->switches.force_jit)
        return REASON_DRIVER_SWITCH;
    if (!*load->gpu->driver.id.text)
        return REASON_COMPILER_UNAVAILABLE;

    struct key key;
    key_init(&key, "relink 1");
    key_add_string(&key, "driver", load->gpu->driver.id.text);
    key_add_string(&key, "compiler", job->compiler->id.text);
    key_add_number(&key, "sm", job->sm);
    for (size_t i = 0; i < load->plan.input_count; i++)
        ptx_job_key_entry(&key, load->plan.inputs[i].selection.entry);
    return key_finish(&key, digest) ? REASON_NONE : REASON_OUT_OF_MEMORY;
}

static bool link_inputs(const struct driver *driver, CUlinkState link, const struct plan *plan,
                        struct view *cubin)
{
    for (size_t i = 0; i < plan->input_count; i++) {
        struct view container = plan->inputs[i].image.bytes;
        if (driver->cuLinkAddData_v2(link, CU_JIT_INPUT_FATBINARY, (void *)container.data,
                                     container.size, NULL, 0, NULL, NULL) != CUDA_SUCCESS)
            return false;
    }
    void *data = NULL;
    bool ok = driver->cuLinkComplete(link, &data, &cubin->size) == CUDA_SUCCESS;
    cubin->data = data;
    return ok;
}

enum reason relink(struct load *load, const struct ptx_job *job, struct entry *result)
{
    const struct driver *driver = &load->gpu->driver;
    uint64_t start_ns = clock_monotonic_ns();
    CUlinkState link = NULL;
    if (!driver->cuLinkCreate_v2 || !driver->cuLinkAddData_v2 || !driver->cuLinkComplete ||
        !driver->cuLinkDestroy || driver->cuLinkCreate_v2(0, NULL, NULL, &link) != CUDA_SUCCESS)
        return REASON_COMPILER_UNAVAILABLE;

    struct view cubin = {0};
    enum reason reason = REASON_COMPILE_FAILED;
    if (link_inputs(driver, link, &load->plan, &cubin)) {
        struct entry entry = {.kind = "ptx",
                              .compiler = job->compiler->name,
                              .label = job->label,
                              .compile_ns = clock_monotonic_ns() - start_ns};
        entry_add_part(&entry, PTX_PART_CUBIN, cubin);
        reason = entry_copy(result, &entry) ? REASON_NONE : REASON_OUT_OF_MEMORY;
    }
    driver->cuLinkDestroy(link);
    return reason;
}
