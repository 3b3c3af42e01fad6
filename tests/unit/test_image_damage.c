/* Damaged, foreign and oversized images. Inputs end at an inaccessible page, so that reading one
 * byte too many fails even without a sanitizer. */
#include "common/base/array.h"
#include "common/base/file.h"
#include "common/image/select.h"
#include "tests/unit/image_builder.h"
#include "tests/unit/unit.h"

#include <elf.h>
#include <stdlib.h>
#include <sys/mman.h>

#define IMAGES FIXTURES_DIR "/images/"

enum {
    ROOM_BYTES = 1 << 20,
    FLIP_ROUNDS = 3000,
    HEADER_REGION_BYTES = 160,
    ENTRY_VERSION_AT = BUILDER_FIRST_ENTRY_AT + 0x02,
    ENTRY_HEADER_SIZE_AT = BUILDER_FIRST_ENTRY_AT + 0x04,
    ENTRY_FLAGS_AT = BUILDER_FIRST_ENTRY_AT + 0x28,
    ENTRY_UNPACKED_SIZE_AT = BUILDER_FIRST_ENTRY_AT + 0x38
};

static const char *const samples[] = {
    IMAGES "12.6-lz4.fatbin",  IMAGES "13.0-plain.fatbin", IMAGES "13.0-zstd.fatbin",
    IMAGES "12.6-sm_90.cubin", IMAGES "13.0-sm_90a.cubin", IMAGES "13.0-relocatable.cubin",
    IMAGES "store.ptx",
};

/* A copy that is valid until the next call. */
static uint8_t *fenced(struct view bytes)
{
    static uint8_t *fence;
    if (!fence) {
        uint8_t *room = mmap(NULL, 2 * ROOM_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        ck_assert(room != MAP_FAILED && mprotect(room, ROOM_BYTES, PROT_READ | PROT_WRITE) == 0);
        fence = room + ROOM_BYTES;
    }
    return memcpy(fence - bytes.size, bytes.data, bytes.size);
}

static void patch(struct buffer *bytes, size_t offset, uint64_t value, size_t width)
{
    memcpy(bytes->data + offset, &value, width);
}

static struct buffer build_ptx_fatbin(enum packing packing)
{
    struct image_entry entry = {
        .kind = CODE_PTX, .arch = {.sm = 80}, .packing = packing, .stored = view_of_string("text")};
    struct buffer bytes = {0};
    builder_add_fatbin(&bytes, &entry, 1);
    return bytes;
}

static bool lies_within(struct view part, struct view whole)
{
    return part.size == 0 ||
           (part.data >= whole.data && part.data + part.size <= whole.data + whole.size);
}

/* Whether every result keeps the contracts of image.h. */
static bool is_handled_soundly(struct view bytes, enum reason *failure)
{
    struct image image;
    *failure = image_parse(&image, bytes);
    if (*failure)
        return !image.entries && !image.entry_count;
    bool sound = lies_within(image.bytes, bytes);
    for (size_t i = 0; i < image.entry_count; i++) {
        const struct image_entry *entry = &image.entries[i];
        struct buffer payload = {0};
        sound = sound && lies_within(entry->stored, image.bytes) &&
                lies_within(entry->options, image.bytes) && lies_within(entry->name, image.bytes) &&
                (image_unpack(entry, &payload) ? !payload.size : payload.size <= entry->size_bytes);
        buffer_release(&payload);
    }
    struct selection selection = select_entry(&image, &(struct select_target){.sm = 90});
    sound = sound && (selection.verdict != VERDICT_PTX_JIT ||
                      (selection.entry->kind == CODE_PTX && !selection.entry->opaque));
    image_release(&image);
    return sound;
}

START_TEST(every_truncation_is_refused)
{
    struct buffer bytes = {0};
    ck_assert(file_read(samples[_i], ROOM_BYTES, &bytes));
    bool is_text = strstr(samples[_i], ".ptx") != NULL; /* Text states no length. */
    for (size_t size = 0; size < bytes.size; size++) {
        enum reason failure;
        if (!is_handled_soundly(view_of(fenced(view_of(bytes.data, size)), size), &failure) ||
            (!is_text && failure != (size < 4 ? REASON_UNKNOWN_IMAGE : REASON_CORRUPT_IMAGE)))
            ck_abort_msg("%s cut to %zu bytes gave reason %d", samples[_i], size, failure);
    }
    buffer_release(&bytes);
}
END_TEST

START_TEST(bit_flips_stay_within_bounds)
{
    struct buffer bytes = {0};
    ck_assert(file_read(samples[_i], ROOM_BYTES, &bytes));
    unsigned seed = (unsigned)_i;
    size_t refusals = 0;
    for (int round = 0; round < FLIP_ROUNDS; round++) {
        uint8_t *copy = fenced(buffer_view(&bytes));
        size_t region = round % 2 ? bytes.size : HEADER_REGION_BYTES;
        for (int flip = 0; flip <= round % 5; flip++)
            copy[(size_t)rand_r(&seed) % region] ^= (uint8_t)(1 << rand_r(&seed) % 8);
        enum reason failure;
        if (!is_handled_soundly(view_of(copy, bytes.size), &failure))
            ck_abort_msg("%s broke a contract in round %d", samples[_i], round);
        refusals += failure != REASON_NONE;
    }
    ck_assert(refusals > 0 && refusals < FLIP_ROUNDS);
    buffer_release(&bytes);
}
END_TEST

START_TEST(unsized_image_is_not_overrun)
{
    struct buffer bytes = {0};
    ck_assert(file_read(samples[_i], ROOM_BYTES, &bytes));
    size_t nul_bytes = strstr(samples[_i], ".ptx") ? 1 : 0;
    struct image image;
    const uint8_t *pointer = fenced(view_of(bytes.data, bytes.size + nul_bytes));
    ck_assert_int_eq(image_parse_pointer(&image, pointer), REASON_NONE);
    ck_assert_uint_eq(image.bytes.size, bytes.size);
    image_release(&image);
    buffer_release(&bytes);
}
END_TEST

START_TEST(text_that_is_no_ptx_is_unknown)
{
    static const char *const texts[] = {"",
                                        "P",
                                        "\x7F",
                                        "\xB1\x43",
                                        "/",
                                        "/* *",
                                        "//",
                                        "hello",
                                        ".version",
                                        ".version 8.",
                                        ".version 8.0",
                                        ".target sm_80",
                                        ".version 8.0 .target",
                                        ".version 8.0 .target sm_",
                                        ".version 8.0 .target sm_90z",
                                        ".version 8.0 .target sm_80, sm_90",
                                        ".version 99999999999999999999.0 .target sm_80"};
    struct image image;
    struct image_wrapper wrapper;
    for (size_t i = 0; i < ARRAY_COUNT(texts); i++) {
        const uint8_t *pointer = fenced(view_of(texts[i], strlen(texts[i]) + 1));
        ck_assert(!image_unwrap(pointer, &wrapper));
        ck_assert_msg(image_parse_pointer(&image, pointer) == REASON_UNKNOWN_IMAGE, "%s", texts[i]);
    }
    ck_assert_int_eq(image_parse_pointer(&image, fenced(view_of("x", 1))), REASON_UNKNOWN_IMAGE);
    ck_assert_int_eq(image_parse_pointer(&image, NULL), REASON_NULL_IMAGE);
    ck_assert_int_eq(image_parse(&image, view_of(NULL, 0)), REASON_UNKNOWN_IMAGE);
}
END_TEST

START_TEST(foreign_elf_is_unknown)
{
    static const size_t offsets[] = {EI_CLASS, EI_DATA, EI_ABIVERSION,
                                     offsetof(Elf64_Ehdr, e_machine)};
    for (size_t i = 0; i < ARRAY_COUNT(offsets); i++) {
        struct buffer bytes = {0};
        struct image image;
        builder_add_cubin(&bytes, (struct arch){.sm = 90});
        bytes.data[offsets[i]]++;
        ck_assert_int_eq(image_parse(&image, buffer_view(&bytes)), REASON_UNKNOWN_IMAGE);
        buffer_release(&bytes);
    }
}
END_TEST

/* An offset, and 16 bits to put there. */
static const size_t unknown_values[][2] = {
    {BUILDER_FIRST_ENTRY_AT, 0x40}, {ENTRY_VERSION_AT, 0x102}, {ENTRY_FLAGS_AT, 0x1011},
    {ENTRY_FLAGS_AT, 0xA011},       {ENTRY_FLAGS_AT, 0x10},    {ENTRY_FLAGS_AT + 6, 1}};

START_TEST(unknown_entry_is_not_guessed)
{
    struct buffer bytes = build_ptx_fatbin(PACKING_PLAIN);
    struct buffer payload = {0};
    struct image image;
    patch(&bytes, unknown_values[_i][0], unknown_values[_i][1], 2);
    ck_assert_int_eq(image_parse(&image, buffer_view(&bytes)), REASON_NONE);
    ck_assert_int_eq(image.entries->kind, CODE_OTHER);
    ck_assert_int_eq(image_unpack(image.entries, &payload), REASON_UNKNOWN_IMAGE);
    image_release(&image);
    buffer_release(&bytes);
}
END_TEST

START_TEST(false_unpacked_size_allocates_nothing)
{
    struct buffer bytes = build_ptx_fatbin((enum packing)_i);
    static const uint64_t sizes[] = {IMAGE_MAX_UNPACKED_BYTES, IMAGE_MAX_UNPACKED_BYTES + 1};
    for (size_t i = 0; i < ARRAY_COUNT(sizes); i++) {
        struct buffer payload = {0};
        struct image image;
        patch(&bytes, ENTRY_UNPACKED_SIZE_AT, sizes[i], 8);
        ck_assert_int_eq(image_parse(&image, buffer_view(&bytes)), REASON_NONE);
        ck_assert_int_eq(image_unpack(image.entries, &payload), REASON_CORRUPT_IMAGE);
        ck_assert_uint_eq(payload.capacity, 0);
        image_release(&image);
    }
    buffer_release(&bytes);
}
END_TEST

START_TEST(containers_past_a_limit_are_corrupt)
{
    struct image image;
    struct buffer bytes = build_ptx_fatbin(PACKING_PLAIN);
    patch(&bytes, ENTRY_HEADER_SIZE_AT, 0, 4);
    ck_assert_int_eq(image_parse(&image, buffer_view(&bytes)), REASON_CORRUPT_IMAGE);
    patch(&bytes, BUILDER_CONTAINER_SIZE_AT, IMAGE_MAX_BYTES, 8);
    ck_assert_int_eq(
        image_parse_pointer(&image, fenced(view_of(bytes.data, BUILDER_FIRST_ENTRY_AT))),
        REASON_CORRUPT_IMAGE);

    static struct image_entry entries[IMAGE_MAX_ENTRIES + 1];
    buffer_truncate(&bytes, 0);
    builder_add_fatbin(&bytes, entries, ARRAY_COUNT(entries));
    ck_assert_int_eq(image_parse(&image, buffer_view(&bytes)), REASON_CORRUPT_IMAGE);
    buffer_release(&bytes);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_truncation_is_refused, 0, ARRAY_COUNT(samples));
    tcase_add_loop_test(tests, bit_flips_stay_within_bounds, 0, ARRAY_COUNT(samples));
    tcase_add_loop_test(tests, unsized_image_is_not_overrun, 0, ARRAY_COUNT(samples));
    tcase_add_test(tests, text_that_is_no_ptx_is_unknown);
    tcase_add_test(tests, foreign_elf_is_unknown);
    tcase_add_loop_test(tests, unknown_entry_is_not_guessed, 0, ARRAY_COUNT(unknown_values));
    tcase_add_loop_test(tests, false_unpacked_size_allocates_nothing, PACKING_LZ4,
                        PACKING_ZSTD + 1);
    tcase_add_test(tests, containers_past_a_limit_are_corrupt);
}
