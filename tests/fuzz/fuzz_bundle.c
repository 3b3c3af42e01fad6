/* The input is one of AMD's bundles: it is parsed, unpacked, and judged for some GPUs. */
#include "common/base/array.h"
#include "tests/fuzz/fuzz.h"
#include "tools/scan/amd_image.h"
#include "tools/scan/amd_target.h"

enum {
    /* A few bytes may rightly unpack to a gigabyte, which takes long and shows nothing new. */
    MAX_UNPACKED_BYTES = 1 << 20
};

static const char *const gpus[] = {"gfx90a", "gfx942:sramecc-:xnack+", "gfx1100", "gfx1152"};

static void check_entry(const struct image *image, const struct image_entry *entry)
{
    FUZZ_REQUIRE(fuzz_lies_within(entry->stored, image->bytes));
    FUZZ_REQUIRE(image_stored_bytes(entry) <= entry->stored.size);
    if (entry->kind == CODE_AMD_OBJECT)
        FUZZ_REQUIRE(amd_target_parse(view_of_string(entry->amd_target)) == entry->amd_target);
    struct buffer payload = {0};
    if (entry->joint_bytes <= MAX_UNPACKED_BYTES && image_unpack(entry, &payload) == REASON_NONE)
        FUZZ_REQUIRE(payload.size == entry->size_bytes);
    buffer_release(&payload);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct image image;
    if (amd_image_parse_bundle(&image, view_of(data, size)) != REASON_NONE) {
        FUZZ_REQUIRE(!image.entries && image.entry_count == 0);
        return 0;
    }
    FUZZ_REQUIRE(image.entry_count && image.bytes.data == data && image.bytes.size <= size);
    for (size_t i = 0; i < image.entry_count; i++)
        check_entry(&image, &image.entries[i]);
    for (size_t i = 0; i < ARRAY_COUNT(gpus); i++) {
        struct selection selection = amd_target_select(&image, gpus[i]);
        if (selection.verdict == VERDICT_SASS)
            FUZZ_REQUIRE(selection.entry && selection.entry->kind == CODE_AMD_OBJECT);
    }
    image_release(&image);
    return 0;
}
