/* The input is a program, a library, an object, an archive or a package. It is searched for images.
 */
#include "tests/fuzz/fuzz.h"
#include "tools/scan/scan.h"

#include "common/base/digest.h"

static const char NAME[] = "input";

/* Reads all that a caller may read, so that AddressSanitizer checks each view. */
static void check_image(const struct scan_image *found)
{
    digest_of(found->member);
    digest_of(found->image.bytes);
    FUZZ_REQUIRE(found->image.bytes.size > 0 && found->role <= SCAN_LINKER_ONLY);
    for (size_t i = 0; i < found->image.entry_count; i++)
        FUZZ_REQUIRE(fuzz_lies_within(found->image.entries[i].stored, found->image.bytes));
}

static void check_file(void *context, const struct scan_file *file)
{
    const struct view *input = context;
    FUZZ_REQUIRE(view_starts_with(view_of_string(file->path), view_of_string(NAME)));
    for (size_t i = 0; i < file->image_count; i++) {
        const struct scan_image *found = &file->images[i];
        check_image(found);
        if (strcmp(file->path, NAME) != 0 || found->unpacked.size)
            continue; /* The offset counts in a member of an archive, or leads to a gzip stream. */
        struct view at_offset;
        FUZZ_REQUIRE(view_slice(*input, found->offset, found->image.bytes.size, &at_offset));
        FUZZ_REQUIRE(view_equal(at_offset, found->image.bytes));
    }
}

static void check_problem(void *context, const char *path, uint64_t offset, const char *cause)
{
    (void)context;
    (void)offset;
    FUZZ_REQUIRE(view_starts_with(view_of_string(path), view_of_string(NAME)));
    FUZZ_REQUIRE(view_of_string(cause).size > 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct view input = view_of(data, size);
    struct scan_visitor visitor = {.context = &input, .file = check_file, .problem = check_problem};
    scan_bytes(&visitor, NAME, input);
    return 0;
}
