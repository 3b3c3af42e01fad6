/* Windows programs and libraries. Every byte is searched; the sections only tell each image's role.
 * Their names are those of an ELF file, cut to 8 characters. */
#include "tools/scan/scanner.h"

enum {
    PE_HEADER_PLACE = 0x3C,
    /* From the start of that header. */
    SECTION_COUNT_OFFSET = 6,
    OPTIONAL_SIZE_OFFSET = 20,
    OPTIONAL_OFFSET = 24,
    IMAGE_BASE_OFFSET = 48,
    SECTION_BYTES = 40,
    MAX_SECTIONS = 96 /* As for the Windows loader. */
};

struct section {
    uint64_t address, offset, size_bytes;
};

/* Of size 0 if there is none. */
static struct section find_section(struct view bytes, const char *name)
{
    uint64_t header = view_integer(bytes, PE_HEADER_PLACE, 4);
    uint64_t count = view_integer(bytes, header + SECTION_COUNT_OFFSET, 2);
    uint64_t at = header + OPTIONAL_OFFSET + view_integer(bytes, header + OPTIONAL_SIZE_OFFSET, 2);
    struct view row, content;
    for (uint64_t i = 0; i < count && i < MAX_SECTIONS; i++, at += SECTION_BYTES) {
        if (!view_slice(bytes, at, SECTION_BYTES, &row) ||
            !view_starts_with(row, view_of_string(name)))
            continue;
        struct section section = {.address = view_integer(bytes, header + IMAGE_BASE_OFFSET, 8) +
                                             view_integer(row, 12, 4),
                                  .size_bytes = view_integer(row, 16, 4),
                                  .offset = view_integer(row, 20, 4)};
        if (view_slice(bytes, section.offset, section.size_bytes, &content))
            return section;
    }
    return (struct section){0};
}

static void mark_linked(const struct scan_source *source, size_t first_image)
{
    struct section wrappers = find_section(source->bytes, ".nvFatBi");
    struct section results = find_section(source->bytes, ".nv_fatb");
    size_t found = 0;
    for (uint64_t at = 0; at < wrappers.size_bytes && found < SCAN_MAX_LINKS; at += 8) {
        if (view_integer(source->bytes, wrappers.offset + at, 8) != SCAN_LINKING_WRAPPER)
            continue;
        found++;
        uint64_t address = view_integer(source->bytes, wrappers.offset + at + 8, 8);
        uint64_t offset = source->offset + results.offset + (address - results.address);
        for (size_t i = first_image; i < source->file->image_count; i++)
            if (source->file->images[i].offset == offset)
                source->file->images[i].role = SCAN_LINKED;
    }
}

void windows_scan(const struct scan_source *source)
{
    size_t first_image = source->file->image_count;
    struct section bundles = find_section(source->bytes, ".hip_fat");
    search_range(source, 0, bundles.offset, false);
    search_range(source, bundles.offset, bundles.offset + bundles.size_bytes, true);
    search_range(source, bundles.offset + bundles.size_bytes, source->bytes.size, false);
    struct section inputs = find_section(source->bytes, "__nv_rel");
    for (size_t i = first_image; i < source->file->image_count; i++)
        if (source->file->images[i].offset - source->offset - inputs.offset < inputs.size_bytes)
            source->file->images[i].role = SCAN_LINK_INPUT;
    mark_linked(source, first_image);
    mark_empty_images(source->file, first_image);
}
