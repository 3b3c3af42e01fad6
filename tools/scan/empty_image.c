/* Recognises images that define nothing, so that they raise no alarm.
 *
 * nvcc adds the result of a device link to every program that it links, built for that command's
 * architectures. If there was nothing to link, that image is empty and never registered. A source
 * file without device code also gives an empty image; it is registered, but has no kernel to ask
 * for. */
#include "common/base/elf_file.h"
#include "tools/scan/scanner.h"

enum {
    EMPTY_MAX_BYTES = 8 << 10, /* Such cubins take about 2 KiB. Larger ones are not unpacked. */
    EMPTY_JOINT_MAX_BYTES = 16 * EMPTY_MAX_BYTES
};

static bool defines_nothing(struct view cubin)
{
    struct elf_file file;
    Elf64_Shdr section;
    struct view symbols;
    if (!elf_file_in_memory(&file, cubin) || !elf_file_find_type(&file, SHT_SYMTAB, &section) ||
        !elf_file_content(&file, &section, &symbols))
        return false;
    for (Elf64_Sym symbol; elf_file_next_symbol(&symbols, &symbol);) {
        unsigned type = ELF64_ST_TYPE(symbol.st_info);
        if (symbol.st_shndx != SHN_UNDEF && type != STT_NOTYPE && type != STT_SECTION)
            return false;
    }
    return true;
}

static bool entry_is_empty(const struct image_entry *entry)
{
    struct buffer cubin = {0};
    bool is_empty = entry->kind == CODE_SASS && entry->size_bytes <= EMPTY_MAX_BYTES &&
                    entry->joint_bytes <= EMPTY_JOINT_MAX_BYTES &&
                    image_unpack(entry, &cubin) == REASON_NONE &&
                    defines_nothing(buffer_view(&cubin));
    buffer_release(&cubin);
    return is_empty;
}

static bool is_empty_image(const struct image *image)
{
    bool is_empty = image->format == IMAGE_FATBIN && image->entry_count;
    for (size_t i = 0; is_empty && i < image->entry_count; i++)
        is_empty = entry_is_empty(&image->entries[i]);
    return is_empty;
}

void mark_empty_images(struct scan_file *file, size_t first_image)
{
    for (size_t i = first_image; i < file->image_count; i++) {
        if (file->images[i].role != SCAN_LINK_INPUT && is_empty_image(&file->images[i].image))
            file->images[i].role = SCAN_EMPTY;
    }
}
