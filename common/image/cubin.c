/* Parses a bare cubin: an ELF file of SASS. Its length and architecture come from its headers.
 * It has 64 bits and the machine EM_CUDA. Its length is the furthest end of the two header tables
 * and of any section behind the section table. */
#include "common/base/elf_file.h"
#include "common/image/formats.h"

/* e_ident[EI_ABIVERSION] tells the layout of e_flags. */
enum {
    LAYOUT_7 = 7,
    LAYOUT_7_ARCH_SPECIFIC = 0x800,
    LAYOUT_8 = 8,
    LAYOUT_8_ARCH_SPECIFIC = 0x8 /* Until CUDA 12.9; from 13.0 the mark is in .nv.compat. */
};

enum {
    FIRST_ARCH_SPECIFIC_SM = 90,
    SECTION_COMPAT = SHT_LOPROC + 0x86,
    COMPAT_FORMAT_SIZED = 4,
    COMPAT_ARCH_SPECIFIC = 9
};

static bool read_arch(const Elf64_Ehdr *header, struct arch *arch)
{
    uint32_t flags = header->e_flags;
    if (header->e_ident[EI_ABIVERSION] == LAYOUT_7)
        *arch = (struct arch){flags & 0xFF, flags & LAYOUT_7_ARCH_SPECIFIC ? 'a' : 0};
    else if (header->e_ident[EI_ABIVERSION] == LAYOUT_8)
        *arch = (struct arch){flags >> 8 & 0xFF, flags & LAYOUT_8_ARCH_SPECIFIC ? 'a' : 0};
    if (arch->sm < FIRST_ARCH_SPECIFIC_SM) /* Older toolkits gave the flag another meaning. */
        arch->suffix = 0;
    return arch->sm != 0;
}

/* Each record of .nv.compat is a format byte, an attribute byte and 16 bits. Those bits are the
 * value, or for COMPAT_FORMAT_SIZED the size of the data that follows. */
static bool compat_marks_arch_specific(struct view section)
{
    struct cursor records = {.rest = section};
    while (records.rest.size && !records.failed) {
        struct view record = cursor_take(&records, 4);
        if (view_integer(record, 0, 1) == COMPAT_FORMAT_SIZED)
            cursor_take(&records, view_integer(record, 2, 2));
        else if (view_integer(record, 1, 1) == COMPAT_ARCH_SPECIFIC)
            return view_integer(record, 2, 1) != 0;
    }
    return false;
}

/* Extends entry->stored to the end of a range of `bytes`. False if the range lies outside them. */
static bool cover(struct image_entry *entry, struct view bytes, uint64_t offset, uint64_t size)
{
    struct view range;
    if (!view_slice(bytes, offset, size, &range))
        return false;
    if (size && offset + size > entry->stored.size)
        entry->stored.size = offset + size;
    return true;
}

static bool read_sections(const struct elf_file *file, struct image_entry *entry)
{
    uint64_t table_offset = file->header.e_shoff;
    uint64_t count = elf_file_section_count(file);
    if (!count || !cover(entry, file->bytes, table_offset, count * sizeof(Elf64_Shdr)))
        return false;

    struct view compat = {0};
    Elf64_Shdr section;
    for (uint64_t i = 0; elf_file_section(file, i, &section); i++) {
        /* Only a section that starts after the section table can extend the cubin. The sizes of the
         * others must be ignored: in a relocatable cubin, shared and global memory have a size but
         * no bytes, and a type of NVIDIA's own in place of SHT_NOBITS. */
        if (section.sh_offset > table_offset && section.sh_type != SHT_NOBITS &&
            !cover(entry, file->bytes, section.sh_offset, section.sh_size))
            return false;
        if (section.sh_type == SECTION_COMPAT &&
            !view_slice(entry->stored, section.sh_offset, section.sh_size, &compat))
            return false;
    }
    if (compat_marks_arch_specific(compat))
        entry->arch.suffix = 'a';
    return true;
}

enum reason cubin_parse(struct image *image, struct view bytes)
{
    struct elf_file file;
    const Elf64_Ehdr *header = &file.header;
    if (bytes.size < sizeof(*header))
        return REASON_CORRUPT_IMAGE;
    struct image_entry entry = {.kind = CODE_SASS, .stored = view_of(bytes.data, sizeof(*header))};
    if (!elf_file_in_memory(&file, bytes) || header->e_machine != EM_CUDA ||
        !read_arch(header, &entry.arch))
        return REASON_UNKNOWN_IMAGE;
    entry.cubin_layout = header->e_ident[EI_ABIVERSION];
    if (!cover(&entry, bytes, header->e_phoff, (uint64_t)header->e_phnum * header->e_phentsize) ||
        !read_sections(&file, &entry))
        return REASON_CORRUPT_IMAGE;
    return image_set_bare(image, IMAGE_CUBIN, &entry);
}
