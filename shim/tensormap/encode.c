/* The handlers of cuTensorMapEncode* and cuTensorMapReplaceAddress, which explain a failed call. */
#include "common/tensormap/rules.h"
#include "shim/driver/gpu.h"
#include "shim/engine/engine.h"
#include "shim/tensormap/imports.h"
#include "shim/tensormap/maps.h"
#include "shim/tensormap/problem.h"

static void describe_gpu(const struct call *call, struct tensormap_request *request)
{
    uint64_t setup_ns = 0;
    const struct gpu *gpu = gpu_get(call, &setup_ns);
    if (!gpu)
        return;
    request->driver_version = gpu->version;
    int device = driver_current_device(&gpu->driver);
    if (device >= 0 && (size_t)device < gpu->device_count)
        request->device_sm = gpu->device_sms[device];
}

/* Values are left out of the cause, so that a loop that fails on every buffer is reported once. */
static bool is_new_failure(const struct call *call, CUresult result,
                           const struct tensormap_breaches *broken)
{
    struct buffer cause = {0};
    buffer_printf(&cause, "%s %p %u", call->name, call->caller, result);
    for (size_t i = 0; i < broken->count; i++)
        buffer_printf(&cause, " %s %s", broken->items[i].argument, broken->items[i].rule);
    bool is_new = problem_is_new(buffer_view(&cause));
    buffer_release(&cause);
    return is_new;
}

static void explain(const struct call *call, CUresult result, struct tensormap_request *request)
{
    const struct tensormap_state_error *state = tensormap_state_error_of(result);
    struct tensormap_breaches broken = {0};
    if (!state) {
        describe_gpu(call, request);
        tensormap_check(request, &broken);
    }
    if (!is_new_failure(call, result, &broken))
        return;

    struct record record;
    struct buffer line = {0};
    problem_begin(&record, "encode_failed", call, result);
    buffer_printf(&line, "%s failed with error %u", call->name, result);
    if (state)
        buffer_printf(&line, ": %s", state->cause);
    else if (!broken.count)
        buffer_add_string(&line, ", though its arguments break no known rule");
    record_begin_array(&record, LOG_FIELD(broken));
    for (size_t i = 0; i < broken.count; i++) {
        const struct tensormap_breach *breach = &broken.items[i];
        record_begin_object(&record, NULL);
        record_string(&record, LOG_FIELD(argument), breach->argument);
        record_string(&record, LOG_FIELD(value), breach->value);
        record_string(&record, LOG_FIELD(rule), breach->rule);
        record_end_object(&record);
        buffer_printf(&line, "%s %s is %s, but %s", i ? ";" : ":", breach->argument, breach->value,
                      breach->rule);
    }
    record_end_array(&record);
    problem_tell(&record, &line);
}

static CUresult finish(const struct call *call, CUresult result, struct tensormap_request *request)
{
    if (result != CUDA_SUCCESS) {
        explain(call, result, request);
    } else if (engine_checks_tensor_maps()) {
        maps_remember(request->map);
        imports_watch();
    }
    return result;
}

bool engine_checks_tensor_maps(void)
{
    return engine.config.checks & CHECKS_TENSORMAP;
}

/* The arguments that all three encoders have. */
#define SHARED_ARGUMENTS                                                              \
    .map = map, .type = type, .rank = rank, .address = address, .sizes = sizes,       \
    .strides = strides, .element_strides = element_strides, .interleave = interleave, \
    .swizzle = swizzle, .promotion = promotion, .fill = fill

CUresult engine_cuTensorMapEncodeTiled(const struct call *call, void *map, unsigned type,
                                       unsigned rank, void *address, const uint64_t *sizes,
                                       const uint64_t *strides, const uint32_t *box,
                                       const uint32_t *element_strides, unsigned interleave,
                                       unsigned swizzle, unsigned promotion, unsigned fill)
{
    CUresult result = CALL_REAL(call, cuTensorMapEncodeTiled)(map, type, rank, address, sizes,
                                                              strides, box, element_strides,
                                                              interleave, swizzle, promotion, fill);
    struct tensormap_request request = {.call = TENSORMAP_TILED, SHARED_ARGUMENTS, .box = box};
    return finish(call, result, &request);
}

CUresult engine_cuTensorMapEncodeIm2col(const struct call *call, void *map, unsigned type,
                                        unsigned rank, void *address, const uint64_t *sizes,
                                        const uint64_t *strides, const int *lower, const int *upper,
                                        unsigned channels, unsigned pixels,
                                        const uint32_t *element_strides, unsigned interleave,
                                        unsigned swizzle, unsigned promotion, unsigned fill)
{
    CUresult result = CALL_REAL(call, cuTensorMapEncodeIm2col)(
        map, type, rank, address, sizes, strides, lower, upper, channels, pixels, element_strides,
        interleave, swizzle, promotion, fill);
    struct tensormap_request request = {.call = TENSORMAP_IM2COL,
                                        SHARED_ARGUMENTS,
                                        .lower_corner = lower,
                                        .upper_corner = upper,
                                        .channels = channels,
                                        .pixels = pixels};
    return finish(call, result, &request);
}

CUresult engine_cuTensorMapEncodeIm2colWide(const struct call *call, void *map, unsigned type,
                                            unsigned rank, void *address, const uint64_t *sizes,
                                            const uint64_t *strides, int lower, int upper,
                                            unsigned channels, unsigned pixels,
                                            const uint32_t *element_strides, unsigned interleave,
                                            unsigned mode, unsigned swizzle, unsigned promotion,
                                            unsigned fill)
{
    CUresult result = CALL_REAL(call, cuTensorMapEncodeIm2colWide)(
        map, type, rank, address, sizes, strides, lower, upper, channels, pixels, element_strides,
        interleave, mode, swizzle, promotion, fill);
    struct tensormap_request request = {.call = TENSORMAP_IM2COL_WIDE,
                                        SHARED_ARGUMENTS,
                                        .lower_corner = &lower,
                                        .upper_corner = &upper,
                                        .channels = channels,
                                        .pixels = pixels,
                                        .mode = mode};
    return finish(call, result, &request);
}

CUresult engine_cuTensorMapReplaceAddress(const struct call *call, void *map, void *address)
{
    CUresult result = CALL_REAL(call, cuTensorMapReplaceAddress)(map, address);
    struct tensormap_request request = {
        .call = TENSORMAP_REPLACE_ADDRESS, .map = map, .address = address};
    return finish(call, result, &request);
}
