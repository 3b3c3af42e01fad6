/* The input is a GPU code image: it is parsed, judged for several GPUs and unpacked. */
#include "common/base/array.h"
#include "common/image/advice.h"
#include "common/image/rebuild.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>

enum {
    /* A few bytes may rightly unpack to a gigabyte, which takes long and shows nothing new. */
    MAX_UNPACKED_BYTES = 1 << 20
};

static const struct select_target targets[] = {
    {.sm = 75, .driver_version = 11080},
    {.sm = 86, .driver_version = 12040},
    {.sm = 90, .driver_version = 13000},
    {.sm = 90, .driver_version = 13000, .force_jit = true},
    {.sm = 90, .driver_version = 12000, .disable_jit = true},
    {.sm = 100, .force_jit = true, .disable_jit = true},
    {.sm = 87, .may_prefer_ptx = true},
    {.sm = 103},
    {.sm = 110, .driver_version = 13050},
    {.sm = 121, .driver_version = 14000},
};

static void check_unpacking(const struct image_entry *entry)
{
    uint64_t whole_bytes = entry->joint_bytes ? entry->joint_bytes : entry->size_bytes;
    if (whole_bytes > MAX_UNPACKED_BYTES && whole_bytes <= IMAGE_MAX_UNPACKED_BYTES)
        return;
    const struct view earlier = view_of_string("earlier content");
    struct buffer payload = {0};
    buffer_add(&payload, earlier);
    enum reason failure = image_unpack(entry, &payload);
    FUZZ_REQUIRE(view_starts_with(buffer_view(&payload), earlier));
    size_t added_bytes = payload.size - earlier.size;
    if (failure) {
        FUZZ_REQUIRE(added_bytes == 0);
    } else if (entry->kind == CODE_PTX) {
        FUZZ_REQUIRE(added_bytes <= entry->size_bytes);
        FUZZ_REQUIRE(strlen(buffer_string(&payload)) == payload.size);
    } else {
        FUZZ_REQUIRE(added_bytes == entry->size_bytes);
    }
    buffer_release(&payload);
}

static void check_entry(const struct image *image, const struct image_entry *entry)
{
    FUZZ_REQUIRE(fuzz_lies_within(entry->stored, image->bytes));
    FUZZ_REQUIRE(fuzz_lies_within(entry->options, image->bytes));
    FUZZ_REQUIRE(fuzz_lies_within(entry->name, image->bytes));
    FUZZ_REQUIRE(strchr(image_arch_text(entry->kind, entry->arch).text, '_'));
    check_unpacking(entry);
}

static void check_advice(const struct image *image, const struct select_target *target, int result)
{
    struct buffer advice = {0};
    advice_add_cause(&advice, image, target, result);
    advice_add_fix(&advice, image, target, result);
    for (enum build_system system = 0; system < BUILD_SYSTEM_COUNT; system++)
        rebuild_add_setting(&advice, system, image, target);
    FUZZ_REQUIRE(advice.size > 0 && strlen(buffer_string(&advice)) == advice.size);
    buffer_release(&advice);
}

static void check_selection(const struct image *image, const struct select_target *target)
{
    struct selection selection = select_entry(image, target);
    const struct image_entry *entry = selection.entry;
    FUZZ_REQUIRE(!entry || (size_t)(entry - image->entries) < image->entry_count);
    if (selection.verdict == VERDICT_SASS)
        FUZZ_REQUIRE(entry && entry->kind == CODE_SASS && entry->arch.sm <= target->sm);
    if (selection.verdict == VERDICT_PTX_JIT)
        FUZZ_REQUIRE(entry && entry->kind == CODE_PTX && entry->arch.sm <= target->sm);
    if (selection.verdict == VERDICT_NO_BINARY || selection.verdict == VERDICT_JIT_FAILED) {
        FUZZ_REQUIRE(selection.result != LOAD_RESULT_SUCCESS);
        check_advice(image, target, selection.result);
    }
}

/* The shim gets no length. Given the image alone, it must find the same and read no further. */
static void check_without_length(const struct image *image)
{
    uint8_t *alone = calloc(image->bytes.size + (image->format == IMAGE_PTX), 1);
    FUZZ_REQUIRE(alone);
    memcpy(alone, image->bytes.data, image->bytes.size);
    struct image again;
    FUZZ_REQUIRE(image_parse_pointer(&again, alone) == REASON_NONE);
    FUZZ_REQUIRE(again.bytes.size == image->bytes.size && again.entry_count == image->entry_count);
    image_release(&again);
    free(alone);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct image image;
    if (image_parse(&image, view_of(data, size)) != REASON_NONE) {
        FUZZ_REQUIRE(!image.entries && image.entry_count == 0);
        return 0;
    }
    FUZZ_REQUIRE(image.bytes.data == data && image.bytes.size <= size);
    for (size_t i = 0; i < image.entry_count; i++)
        check_entry(&image, &image.entries[i]);
    for (size_t i = 0; i < ARRAY_COUNT(targets); i++)
        check_selection(&image, &targets[i]);
    check_without_length(&image);
    image_release(&image);
    return 0;
}
