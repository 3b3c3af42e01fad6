/* Well-formed images, most of them from NVIDIA's own tools. */
#include "common/base/array.h"
#include "common/base/file.h"
#include "tests/unit/image_builder.h"
#include "tests/unit/unit.h"

#define IMAGES FIXTURES_DIR "/images/"

static struct buffer read_fixture(const char *path)
{
    struct buffer bytes = {0};
    ck_assert_msg(file_read(path, 1 << 20, &bytes), "cannot read %s", path);
    return bytes;
}

static void expect_arch(const struct image_entry *entry, const char *expected)
{
    struct arch_text arch = image_arch_text(entry->kind, entry->arch);
    ck_assert_str_eq(arch.text, expected);
}

static const struct {
    const char *path, *arch;
} cubins[] = {
    {IMAGES "12.6-sm_90.cubin", "sm_90"},     {IMAGES "12.6-sm_90a.cubin", "sm_90a"},
    {IMAGES "12.9-sm_100a.cubin", "sm_100a"}, {IMAGES "13.0-sm_90.cubin", "sm_90"},
    {IMAGES "13.0-sm_90a.cubin", "sm_90a"},   {IMAGES "13.0-relocatable.cubin", "sm_100"},
};

START_TEST(cubin_gives_its_architecture_and_length)
{
    struct buffer bytes = read_fixture(cubins[_i].path);
    struct image image;
    ck_assert_int_eq(image_parse_pointer(&image, bytes.data), REASON_NONE);
    ck_assert_str_eq(image_format_name(image.format), "cubin");
    ck_assert_uint_eq(image.bytes.size, bytes.size);
    ck_assert_uint_eq(image.entry_count, 1);
    ck_assert_str_eq(image_kind_name(image.entries->kind), "sass");
    expect_arch(image.entries, cubins[_i].arch);
    image_release(&image);
    buffer_release(&bytes);
}
END_TEST

static const struct {
    const char *path;
    enum packing packing;
    const char *cubin_path, *cubin_arch;
} fatbins[] = {
    {IMAGES "12.6-lz4.fatbin", PACKING_LZ4, IMAGES "12.6-sm_90a.cubin", "sm_90a"},
    {IMAGES "13.0-plain.fatbin", PACKING_PLAIN, IMAGES "13.0-sm_90a.cubin", "sm_90a"},
    {IMAGES "13.0-zstd.fatbin", PACKING_ZSTD, IMAGES "13.0-relocatable.cubin", "sm_100f"},
};

START_TEST(fatbin_gives_back_what_was_packed)
{
    struct buffer bytes = read_fixture(fatbins[_i].path);
    struct buffer cubin = read_fixture(fatbins[_i].cubin_path);
    struct buffer payload = {0};
    struct image image;
    ck_assert_int_eq(image_parse_pointer(&image, bytes.data), REASON_NONE);
    ck_assert_uint_eq(image.bytes.size, bytes.size);
    ck_assert_uint_eq(image.entry_count, 2);

    const struct image_entry *ptx = &image.entries[0];
    expect_arch(ptx, "compute_80");
    ck_assert(ptx->isa_major == 8 && ptx->isa_minor == 0 && ptx->packing == fatbins[_i].packing);
    ck_assert(view_equal(ptx->options, view_of_string("-maxrregcount=32")));
    ck_assert(view_equal(ptx->name, view_of_string("store.cu")));
    ck_assert_int_eq(image_unpack(ptx, &payload), REASON_NONE);
    ck_assert(view_contains(buffer_view(&payload), view_of_string(".entry store(")));
    ck_assert_uint_eq(strlen(buffer_string(&payload)), payload.size);

    const struct image_entry *sass = &image.entries[1];
    expect_arch(sass, fatbins[_i].cubin_arch);
    ck_assert_uint_eq(sass->options.size, 0);
    buffer_truncate(&payload, 0);
    ck_assert_int_eq(image_unpack(sass, &payload), REASON_NONE);
    ck_assert(view_equal(buffer_view(&payload), buffer_view(&cubin)));

    image_release(&image);
    buffer_release(&payload);
    buffer_release(&cubin);
    buffer_release(&bytes);
}
END_TEST

START_TEST(stored_bytes_exclude_padding)
{
    const char *text = ".version 8.0 .target sm_80 // Any length.";
    for (size_t size = strlen(text) - 8; size <= strlen(text); size++) {
        struct image_entry entry = {.kind = CODE_PTX, .debug = true, .stored = view_of(text, size)};
        entry.packing = (enum packing)_i;
        struct buffer bytes = {0};
        struct buffer payload = {0};
        struct image image;
        builder_add_fatbin(&bytes, &entry, 1);
        ck_assert_int_eq(image_parse(&image, buffer_view(&bytes)), REASON_NONE);
        ck_assert(image.entries->debug);
        ck_assert(_i != PACKING_PLAIN || view_equal(image.entries->stored, entry.stored));

        /* Both decompressors refuse input with bytes left over. */
        buffer_add_string(&payload, ">");
        ck_assert_int_eq(image_unpack(image.entries, &payload), REASON_NONE);
        ck_assert(view_equal(view_of(payload.data + 1, payload.size - 1), entry.stored));
        image_release(&image);
        buffer_release(&payload);
        buffer_release(&bytes);
    }
}
END_TEST

static const struct {
    const char *text, *arch;
    bool debug;
} ptx_headers[] = {
    {".version 8.7\n.target sm_80", "compute_80", false},
    {" \t\r\n\r\n.version 8.7\r\n.target sm_90a, debug\r\n", "compute_90a", true},
    {"// .version 1.0\n/* .target sm_50 **/.version/**/8.7 //\n.target\tsm_100f\n", "compute_100f",
     false},
    {".version 8.7 .target texmode_independent , debug,sm_75 .address_size 64", "compute_75", true},
    {".version 8.7\n.target compute_86 // , debug\n", "compute_86", false},
};

START_TEST(ptx_header_allows_blanks_and_comments)
{
    struct image image;
    ck_assert_int_eq(image_parse_pointer(&image, ptx_headers[_i].text), REASON_NONE);
    ck_assert_int_eq(image.format, IMAGE_PTX);
    expect_arch(image.entries, ptx_headers[_i].arch);
    ck_assert(image.entries->isa_major == 8 && image.entries->isa_minor == 7);
    ck_assert(image.entries->debug == ptx_headers[_i].debug);
    ck_assert(view_equal(image.entries->stored, view_of_string(ptx_headers[_i].text)));
    image_release(&image);
}
END_TEST

START_TEST(wrapper_versions_1_and_2_unwrap)
{
    const void *inputs[] = {"input", NULL};
    struct {
        uint32_t magic, version;
        const void *container, *second;
    } bytes = {0x466243B1, 1, "container", (const void *)inputs};
    struct image_wrapper wrapper;
    ck_assert(image_unwrap(&bytes, &wrapper));
    ck_assert(wrapper.container == bytes.container && !wrapper.link_inputs);
    bytes.version = 2;
    ck_assert(image_unwrap(&bytes, &wrapper) && wrapper.link_inputs == inputs);
    bytes.version = 3;
    ck_assert(!image_unwrap(&bytes, &wrapper));
    ck_assert(!image_unwrap(NULL, &wrapper));
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, cubin_gives_its_architecture_and_length, 0, ARRAY_COUNT(cubins));
    tcase_add_loop_test(tests, fatbin_gives_back_what_was_packed, 0, ARRAY_COUNT(fatbins));
    tcase_add_loop_test(tests, stored_bytes_exclude_padding, PACKING_PLAIN, PACKING_ZSTD + 1);
    tcase_add_loop_test(tests, ptx_header_allows_blanks_and_comments, 0, ARRAY_COUNT(ptx_headers));
    tcase_add_test(tests, wrapper_versions_1_and_2_unwrap);
}
