#include "common/base/array.h"
#include "common/base/buffer.h"
#include "common/tensormap/rules.h"
#include "tests/unit/unit.h"

#include <cuda.h>
#include <stdalign.h>

/* Members that older toolkits lack. */
enum {
    TYPE_16U4_ALIGN8B = 13,
    TYPE_16U4_ALIGN16B,
    TYPE_16U6_ALIGN16B,
    SWIZZLE_128B_ATOM_64B = 6,
    MODE_W128 = 1
};

static alignas(64) uint8_t memory[2 * TENSORMAP_BYTES];
static uint64_t sizes[5], strides[4];
static uint32_t box[5], steps[5];
static int lower[3], upper[3];
static struct tensormap_request request;

/* A request that breaks no rule. */
static void start(enum tensormap_call call)
{
    for (size_t i = 0; i < ARRAY_COUNT(sizes); i++) {
        sizes[i] = 128;
        strides[i % ARRAY_COUNT(strides)] = 512;
        box[i] = 16;
        steps[i] = 1;
        lower[i % ARRAY_COUNT(lower)] = upper[i % ARRAY_COUNT(upper)] = 0;
    }
    request = (struct tensormap_request){.call = call,
                                         .device_sm = 100,
                                         .map = memory,
                                         .address = memory,
                                         .type = CU_TENSOR_MAP_DATA_TYPE_FLOAT16,
                                         .rank = 3,
                                         .sizes = sizes,
                                         .strides = strides,
                                         .box = box,
                                         .element_strides = steps,
                                         .lower_corner = lower,
                                         .upper_corner = upper,
                                         .channels = 16,
                                         .pixels = 16,
                                         .swizzle = CU_TENSOR_MAP_SWIZZLE_128B};
}

/* `expected` has a blank after each argument that is to be blamed. */
static void expect_blame(const char *change, const char *expected)
{
    struct tensormap_breaches found;
    struct buffer names = {0};
    tensormap_check(&request, &found);
    for (size_t i = 0; i < found.count; i++)
        buffer_printf(&names, "%s ", found.items[i].argument);
    ck_assert_msg(strcmp(buffer_string(&names), expected) == 0, "%s: '%s'", change,
                  buffer_string(&names));
    buffer_release(&names);
}

/* Makes `change` to a sound request. */
#define EXPECT(call, change, names) \
    (start(TENSORMAP_##call), (change), expect_blame(#change, names))

START_TEST(limits_are_those_of_the_header)
{
    EXPECT(TILED, request.device_sm = 90, "");
    EXPECT(TILED, request.device_sm = 89, "the GPU's architecture ");
    EXPECT(TILED, request.map = memory + 32, "tensorMap ");
    EXPECT(TILED, request.address = memory + 16, "");
    EXPECT(REPLACE_ADDRESS, request.address = memory + 8, "globalAddress ");
    EXPECT(TILED, request.rank = 6, "tensorRank ");
    EXPECT(TILED, sizes[2] = UINT64_C(1) << 32, "");
    EXPECT(TILED, sizes[2] = (UINT64_C(1) << 32) + 1, "globalDim[2] ");
    EXPECT(TILED, sizes[1] = 0, "globalDim[1] ");
    EXPECT(TILED, strides[1] = 520, "globalStrides[1] ");
    EXPECT(TILED, strides[0] = UINT64_C(1) << 40, "globalStrides[0] ");
    EXPECT(TILED, strides[2] = 1, "");
    EXPECT(TILED, box[1] = 257, "boxDim[1] ");
    EXPECT(TILED, box[0] = 4, "boxDim[0] ");
    EXPECT(TILED, box[0] = 64, "");
    EXPECT(TILED, box[0] = 72, "boxDim[0] ");
    EXPECT(TILED, steps[2] = 9, "elementStrides[2] ");
    EXPECT(TILED, (request.sizes = NULL, request.box = NULL), "globalDim boxDim ");
}
END_TEST

START_TEST(layouts_and_types_add_rules)
{
    EXPECT(TILED, (request.interleave = CU_TENSOR_MAP_INTERLEAVE_16B, request.rank = 2),
           "tensorRank ");
    EXPECT(TILED,
           (request.interleave = CU_TENSOR_MAP_INTERLEAVE_32B, request.address = memory + 16),
           "globalAddress swizzle ");
    EXPECT(TILED, request.fill = 1, "");
    EXPECT(TILED, (request.fill = 1, request.type = CU_TENSOR_MAP_DATA_TYPE_INT32), "oobFill ");
    EXPECT(TILED, request.type = TYPE_16U6_ALIGN16B + 1, "tensorDataType ");
    EXPECT(TILED, (request.type = TYPE_16U4_ALIGN8B, box[0] = 32, sizes[0] = 33), "globalDim[0] ");
    EXPECT(TILED, request.type = TYPE_16U4_ALIGN16B, "boxDim[0] boxDim[0] ");
    EXPECT(
        TILED,
        (request.type = TYPE_16U6_ALIGN16B, box[0] = 128, request.swizzle = SWIZZLE_128B_ATOM_64B),
        "");
    EXPECT(
        TILED,
        (request.type = TYPE_16U4_ALIGN16B, box[0] = 128, request.swizzle = SWIZZLE_128B_ATOM_64B),
        "swizzle ");
}
END_TEST

START_TEST(im2col_has_its_own_rules)
{
    EXPECT(IM2COL, request.rank = 2, "tensorRank ");
    EXPECT(IM2COL, lower[0] = -32768, "");
    EXPECT(IM2COL, (request.rank = 4, lower[1] = -129), "pixelBoxLowerCorner[1] ");
    EXPECT(IM2COL, (request.rank = 5, upper[2] = 16), "pixelBoxUpperCorner[2] ");
    EXPECT(IM2COL, upper[0] = -127, "");
    EXPECT(IM2COL, upper[0] = -128, "pixelBoxUpperCorner[0] ");
    EXPECT(IM2COL, request.channels = 72, "channelsPerPixel ");
    EXPECT(IM2COL, request.pixels = 1025, "pixelsPerColumn ");
    EXPECT(IM2COL_WIDE, (request.pixels = 1025, request.mode = MODE_W128), "");
    EXPECT(IM2COL_WIDE, request.device_sm = 90, "the GPU's architecture ");
    EXPECT(IM2COL_WIDE, request.swizzle = CU_TENSOR_MAP_SWIZZLE_NONE, "swizzle ");
}
END_TEST

START_TEST(later_drivers_and_gpus_have_other_limits)
{
    EXPECT(TILED, (request.driver_version = 13040, sizes[2] = (1U << 31) + 1), "");
    EXPECT(TILED, (request.driver_version = 13050, sizes[2] = 1U << 31), "");
    EXPECT(TILED, (request.driver_version = 13050, sizes[2] = (1U << 31) + 1), "globalDim[2] ");
    EXPECT(TILED, (request.device_sm = 107, box[1] = 164, box[2] = 64), "");
    EXPECT(TILED, (request.device_sm = 107, box[1] = 165, box[2] = 64), "the box's size in bytes ");
}
END_TEST

START_TEST(six_bit_data_may_have_a_64_byte_swizzle_from_cuda_13_5)
{
    start(TENSORMAP_IM2COL_WIDE);
    request.type = TYPE_16U6_ALIGN16B;
    request.channels = 128;
    request.swizzle = CU_TENSOR_MAP_SWIZZLE_64B;
    expect_blame("an older driver", "swizzle channelsPerPixel ");
    request.driver_version = 13050;
    expect_blame("CUDA 13.5", "");
}
END_TEST

START_TEST(the_driver_adds_rules_to_the_headers)
{
    const char *too_large = "the box's size in bytes ";
    EXPECT(TILED, (box[1] = 228, box[2] = 32), "");
    EXPECT(TILED, (box[1] = 229, box[2] = 32), too_large);
    EXPECT(TILED, (box[1] = 229, box[2] = 64, steps[1] = 2), "");
    EXPECT(IM2COL, (request.swizzle = 0, request.channels = 256, request.pixels = 456), "");
    EXPECT(IM2COL, (request.swizzle = 0, request.channels = 256, request.pixels = 457), too_large);
    EXPECT(TILED, (request.interleave = CU_TENSOR_MAP_INTERLEAVE_16B, box[0] = 4), "boxDim[0] ");
    EXPECT(IM2COL, request.channels = 4, "channelsPerPixel ");
    EXPECT(IM2COL, request.channels = request.pixels = 0, "channelsPerPixel pixelsPerColumn ");
    EXPECT(IM2COL, (sizes[1] = INT32_MAX, lower[0] = -1), "");
    EXPECT(IM2COL, (sizes[1] = INT32_MAX, lower[0] = upper[0] = 1), "globalDim[1] ");
    EXPECT(IM2COL, (request.interleave = CU_TENSOR_MAP_INTERLEAVE_16B, sizes[0] = 1U << 31),
           "globalDim[0] ");
    EXPECT(TILED, (request.rank = 1, request.strides = NULL), "globalStrides ");
    EXPECT(TILED, (request.device_sm = 90, request.swizzle = SWIZZLE_128B_ATOM_64B), "swizzle ");
    EXPECT(TILED, (request.device_sm = 90, request.type = TYPE_16U4_ALIGN8B, box[0] = 32),
           "tensorDataType ");
}
END_TEST

START_TEST(only_errors_of_state_have_a_cause_of_their_own)
{
    ck_assert_ptr_null(tensormap_state_error_of(CUDA_ERROR_INVALID_VALUE));
    ck_assert_ptr_nonnull(tensormap_state_error_of(CUDA_ERROR_NOT_INITIALIZED));
    ck_assert_ptr_nonnull(tensormap_state_error_of(CUDA_ERROR_DEINITIALIZED));
    ck_assert_ptr_nonnull(tensormap_state_error_of(CUDA_ERROR_INVALID_CONTEXT));
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, limits_are_those_of_the_header);
    tcase_add_test(tests, layouts_and_types_add_rules);
    tcase_add_test(tests, im2col_has_its_own_rules);
    tcase_add_test(tests, later_drivers_and_gpus_have_other_limits);
    tcase_add_test(tests, six_bit_data_may_have_a_64_byte_swizzle_from_cuda_13_5);
    tcase_add_test(tests, the_driver_adds_rules_to_the_headers);
    tcase_add_test(tests, only_errors_of_state_have_a_cause_of_their_own);
}
