#include "common/tensormap/rules.h"

#include "common/base/array.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

/* Members of cuda.h's enumerations. */
enum {
    TYPE_FLOAT16 = 6,
    TYPE_TFLOAT32_FTZ = 12,
    TYPE_16U4_ALIGN8B,
    TYPE_16U4_ALIGN16B,
    TYPE_16U6_ALIGN16B,
    INTERLEAVE_NONE = 0,
    INTERLEAVE_32B = 2,
    SWIZZLE_NONE = 0,
    SWIZZLE_32B,
    SWIZZLE_64B,
    SWIZZLE_128B,
    SWIZZLE_128B_ATOM_32B,
    SWIZZLE_128B_ATOM_64B = 6,
    PROMOTION_256B = 3,
    FILL_NAN = 1,
    MODE_W128 = 1
};

enum {
    NO_INDEX = -1,
    REVISED_RULES_CUDA = 13050 /* Its cuda.h changed two rules. */
};

struct check {
    const struct tensormap_request *request;
    struct tensormap_breaches *found;
};

struct argument {
    const char *name;
    int index;
    int64_t value;
    enum {
        UNSIGNED,
        SIGNED,
        ADDRESS
    } form;
};

static struct argument scalar(const char *name, unsigned value)
{
    return (struct argument){name, NO_INDEX, value, UNSIGNED};
}

static struct argument element(const char *name, unsigned index, uint64_t value)
{
    return (struct argument){name, (int)index, (int64_t)value, UNSIGNED};
}

static struct argument pointer(const char *name, const void *value)
{
    return (struct argument){name, NO_INDEX, (intptr_t)value, ADDRESS};
}

/* Records that `argument` breaks the rule, unless `holds`. Returns `holds`. */
__attribute__((format(printf, 4, 5))) static bool
require(const struct check *check, bool holds, struct argument argument, const char *rule, ...)
{
    if (holds || check->found->count == TENSORMAP_MAX_BREACHES)
        return holds;
    struct tensormap_breach *breach = &check->found->items[check->found->count++];
    snprintf(breach->argument, sizeof(breach->argument), argument.index < 0 ? "%s" : "%s[%d]",
             argument.name, argument.index);
    snprintf(breach->value, sizeof(breach->value),
             argument.form == ADDRESS  ? "0x%" PRIx64
             : argument.form == SIGNED ? "%" PRId64
                                       : "%" PRIu64,
             argument.value);
    va_list values;
    va_start(values, rule);
    vsnprintf(breach->rule, sizeof(breach->rule), rule, values);
    va_end(values);
    return false;
}

static bool require_range(const struct check *check, struct argument argument, int64_t least,
                          int64_t most)
{
    return require(check, argument.value >= least && argument.value <= most, argument,
                   "must be from %" PRId64 " to %" PRId64, least, most);
}

static bool require_present(const struct check *check, const char *name, const void *value)
{
    return require(check, value != NULL, pointer(name, value), "must not be NULL");
}

static void require_member(const struct check *check, const char *name, unsigned value,
                           unsigned last, const char *type)
{
    require(check, value <= last, scalar(name, value), "must be a CUtensorMap%s", type);
}

static bool has_revised_rules(const struct tensormap_request *request)
{
    return request->driver_version >= REVISED_RULES_CUDA;
}

static int64_t max_dimension(const struct tensormap_request *request)
{
    return INT64_C(1) << (has_revised_rules(request) ? 31 : 32);
}

/* An upper bound for one multiprocessor: by cuda_occupancy.h, only sm_107 has more than sm_90. */
static unsigned max_shared_memory_bytes(const struct tensormap_request *request)
{
    return (request->device_sm == 107 || request->device_sm == 0 ? 328 : 228) * 1024;
}

/* The revised rules allow this map, for stores, though its rows are wider than its swizzle. */
static bool is_six_bit_store(const struct tensormap_request *request)
{
    return has_revised_rules(request) && request->call == TENSORMAP_IM2COL_WIDE &&
           request->type == TYPE_16U6_ALIGN16B && request->swizzle == SWIZZLE_64B;
}

static bool is_padded_type(unsigned type)
{
    return type == TYPE_16U4_ALIGN16B || type == TYPE_16U6_ALIGN16B;
}

/* 0 for an unknown type. */
static unsigned element_bits(unsigned type)
{
    static const uint8_t bits[] = {8, 16, 32, 32, 64, 64, 16, 32, 64, 16, 32, 32, 32, 4, 4, 6};
    return type < ARRAY_COUNT(bits) ? bits[type] : 0;
}

/* The global address and the global strides need the same alignment. */
static void require_aligned(const struct check *check, struct argument argument)
{
    const char *condition = check->request->interleave == INTERLEAVE_32B ? " with INTERLEAVE_32B"
                            : is_padded_type(check->request->type) ? " with an ALIGN16B data type"
                                                                   : "";
    unsigned bytes = *condition ? 32 : 16;
    require(check, (uint64_t)argument.value % bytes == 0, argument,
            argument.form == ADDRESS ? "must be %u-byte aligned%s"
                                     : "must be a multiple of %u bytes%s",
            bytes, condition);
}

static void check_enumerations(const struct check *check)
{
    const struct tensormap_request *request = check->request;
    require_member(check, "tensorDataType", request->type, TYPE_16U6_ALIGN16B, "DataType");
    require_member(check, "interleave", request->interleave, INTERLEAVE_32B, "Interleave");
    require_member(check, "mode", request->mode, MODE_W128, "Im2ColWideMode");
    require_member(check, "swizzle", request->swizzle, SWIZZLE_128B_ATOM_64B, "Swizzle");
    require_member(check, "l2Promotion", request->promotion, PROMOTION_256B, "L2promotion");
    require_member(check, "oobFill", request->fill, FILL_NAN, "FloatOOBfill");
    bool is_float = request->type >= TYPE_FLOAT16 && request->type <= TYPE_TFLOAT32_FTZ;
    require(check, request->fill != FILL_NAN || is_float, scalar("oobFill", request->fill),
            "must be OOB_FILL_NONE unless the data type is floating-point");
    require(check, request->type != TYPE_16U6_ALIGN16B || request->interleave == INTERLEAVE_NONE,
            scalar("interleave", request->interleave),
            "must be INTERLEAVE_NONE with 16U6_ALIGN16B");
}

static void check_hopper(const struct check *check)
{
    const struct tensormap_request *request = check->request;
    require(check, request->type <= TYPE_TFLOAT32_FTZ, scalar("tensorDataType", request->type),
            "must not be a packed type before sm_100");
    require(check, request->swizzle <= SWIZZLE_128B, scalar("swizzle", request->swizzle),
            "must be SWIZZLE_NONE, 32B, 64B or 128B before sm_100");
}

static void check_swizzle(const struct check *check)
{
    const struct tensormap_request *request = check->request;
    unsigned swizzle = request->swizzle;
    struct argument argument = scalar("swizzle", swizzle);
    bool is_128b = swizzle == SWIZZLE_128B || swizzle == SWIZZLE_128B_ATOM_32B;
    if (request->call == TENSORMAP_IM2COL_WIDE)
        require(check, is_128b || swizzle == SWIZZLE_64B, argument,
                "must be SWIZZLE_64B, 128B or 128B_ATOM_32B");
    else if (request->interleave == INTERLEAVE_32B)
        require(check, swizzle == SWIZZLE_32B, argument, "must be SWIZZLE_32B with INTERLEAVE_32B");
    if (request->type == TYPE_16U4_ALIGN16B)
        require(check, is_128b || swizzle == SWIZZLE_NONE, argument,
                "must be SWIZZLE_NONE, 128B or 128B_ATOM_32B with 16U4_ALIGN16B");
    if (request->type == TYPE_16U6_ALIGN16B && !is_six_bit_store(request))
        require(check, is_128b || swizzle == SWIZZLE_NONE || swizzle == SWIZZLE_128B_ATOM_64B,
                argument,
                "must be SWIZZLE_NONE, 128B, 128B_ATOM_32B or 128B_ATOM_64B with 16U6_ALIGN16B");
}

static bool check_rank(const struct check *check)
{
    const struct tensormap_request *request = check->request;
    struct argument rank = scalar("tensorRank", request->rank);
    if (!require_range(check, rank, request->call == TENSORMAP_TILED ? 1 : 3, 5))
        return false;
    require(check, request->interleave == INTERLEAVE_NONE || request->rank >= 3, rank,
            "must be at least 3 with an interleaved layout");
    return true;
}

static void check_shape(const struct check *check)
{
    const struct tensormap_request *request = check->request;
    if (require_present(check, "globalDim", request->sizes)) {
        for (unsigned i = 0; i < request->rank; i++)
            require_range(check, element("globalDim", i, request->sizes[i]), 1,
                          max_dimension(request));
        unsigned multiple = is_padded_type(request->type)        ? 128
                            : request->type == TYPE_16U4_ALIGN8B ? 2
                                                                 : 1;
        require(check, request->sizes[0] % multiple == 0,
                element("globalDim", 0, request->sizes[0]),
                "must be a multiple of %u with this packed data type", multiple);
    }
    if (require_present(check, "globalStrides", request->strides))
        for (unsigned i = 0; i + 1 < request->rank; i++) {
            struct argument stride = element("globalStrides", i, request->strides[i]);
            require_aligned(check, stride);
            require(check, request->strides[i] >> 40 == 0, stride, "must be less than 2^40");
        }
    if (require_present(check, "elementStrides", request->element_strides))
        for (unsigned i = 0; i < request->rank; i++)
            require_range(check, element("elementStrides", i, request->element_strides[i]), 1, 8);
}

/* `row` is the box's innermost dimension, in elements. */
static void check_row(const struct check *check, struct argument row)
{
    const struct tensormap_request *request = check->request;
    if (is_padded_type(request->type))
        require(check, row.value == 128, row, "must be 128 with an ALIGN16B data type");
    unsigned bits = element_bits(request->type);
    require(check, row.value * bits % 128 == 0, row,
            "must span a multiple of 16 bytes, at %u bits an element", bits);
    if (request->interleave != INTERLEAVE_NONE || is_six_bit_store(request))
        return;
    int64_t span_bytes = request->swizzle < SWIZZLE_128B ? 16 << request->swizzle : 128;
    require(check, request->swizzle == SWIZZLE_NONE || row.value * bits <= span_bytes * 8, row,
            "must span at most the swizzle's %" PRId64 " bytes, at %u bits an element", span_bytes,
            bits);
}

static void require_fits(const struct check *check, uint64_t element_count)
{
    uint64_t bytes = element_count * element_bits(check->request->type) / 8;
    unsigned limit_bytes = max_shared_memory_bytes(check->request);
    require(check, bytes <= limit_bytes,
            (struct argument){"the box's size in bytes", NO_INDEX, (int64_t)bytes, UNSIGNED},
            "must fit in shared memory, which holds at most %u", limit_bytes);
}

static void check_box(const struct check *check)
{
    const struct tensormap_request *request = check->request;
    if (!require_present(check, "boxDim", request->box))
        return;
    uint64_t element_count = 1;
    for (unsigned i = 0; i < request->rank; i++) {
        bool is_sound = require_range(check, element("boxDim", i, request->box[i]), 1, 256);
        unsigned step = request->element_strides ? request->element_strides[i] : 0;
        element_count *= is_sound && step ? request->box[i] / step : 0;
    }
    check_row(check, element("boxDim", 0, request->box[0]));
    require_fits(check, element_count);
}

static void check_corners(const struct check *check)
{
    const struct tensormap_request *request = check->request;
    if (!require_present(check, "pixelBoxLowerCorner", request->lower_corner) ||
        !require_present(check, "pixelBoxUpperCorner", request->upper_corner))
        return;
    bool is_wide = request->call == TENSORMAP_IM2COL_WIDE;
    int count = is_wide ? 1 : (int)request->rank - 2;
    int64_t limit = count == 1 ? 32768 : count == 2 ? 128 : 16;
    for (int i = 0; i < count; i++) {
        int index = is_wide ? NO_INDEX : i;
        struct argument lower = {is_wide ? "pixelBoxLowerCornerWidth" : "pixelBoxLowerCorner",
                                 index, request->lower_corner[i], SIGNED};
        struct argument upper = {is_wide ? "pixelBoxUpperCornerWidth" : "pixelBoxUpperCorner",
                                 index, request->upper_corner[i], SIGNED};
        require_range(check, lower, -limit, limit - 1);
        require_range(check, upper, -limit, limit - 1);
        /* Without interleaving, dimension 0 holds the channels, and the spatial ones follow. */
        unsigned axis = (unsigned)i + (request->interleave == INTERLEAVE_NONE);
        if (!request->sizes || request->sizes[axis] > (uint64_t)max_dimension(request))
            continue;
        /* The corners are offsets from the tensor's two ends. */
        int64_t end = (int64_t)request->sizes[axis] + upper.value;
        require(check, end > lower.value, upper, "must leave the bounding box a non-zero area");
        require(check, end <= INT32_MAX, element("globalDim", axis, request->sizes[axis]),
                "must let the bounding box end below 2^31");
    }
}

static void check_pixels(const struct check *check)
{
    const struct tensormap_request *request = check->request;
    struct argument channels = scalar("channelsPerPixel", request->channels);
    bool is_sound = require_range(check, channels, 1, 256);
    check_row(check, channels);
    if (request->mode != MODE_W128 &&
        require_range(check, scalar("pixelsPerColumn", request->pixels), 1, 1024) && is_sound)
        require_fits(check, (uint64_t)request->channels * request->pixels);
}

void tensormap_check(const struct tensormap_request *request, struct tensormap_breaches *found)
{
    const struct check *check = &(struct check){request, found};
    found->count = 0;
    unsigned least_sm = request->call == TENSORMAP_IM2COL_WIDE ? 100 : 90;
    require(check, request->device_sm == 0 || request->device_sm >= least_sm,
            scalar("the GPU's architecture", request->device_sm), "must be at least %u", least_sm);
    require_present(check, "tensorMap", request->map);
    require_aligned(check, pointer("globalAddress", request->address));
    if (request->call != TENSORMAP_REPLACE_ADDRESS) {
        check_enumerations(check);
        check_swizzle(check);
        if (request->device_sm == 90)
            check_hopper(check);
    }
    if (request->call != TENSORMAP_REPLACE_ADDRESS && check_rank(check)) {
        check_shape(check);
        if (request->call == TENSORMAP_TILED) {
            check_box(check);
        } else {
            check_corners(check);
            check_pixels(check);
        }
    }
    /* This rule comes last: driver 580 does not enforce it, so it is the least likely cause. */
    require(check, (uintptr_t)request->map % TENSORMAP_ALIGNMENT == 0,
            pointer("tensorMap", request->map), "must be 64-byte aligned");
}

const struct tensormap_state_error *tensormap_state_error_of(uint64_t result)
{
    static const struct tensormap_state_error errors[] = {
        {3, "the driver is not initialised", "Call cuInit, or cudaSetDevice, first."},
        {4, "the driver is shutting down", "Make the call before the process starts to exit."},
        {201, "the calling thread has no valid context",
         "Call cudaSetDevice or cuCtxSetCurrent on that thread first."}};
    for (size_t i = 0; i < ARRAY_COUNT(errors); i++)
        if (errors[i].result == result)
            return &errors[i];
    return NULL;
}
