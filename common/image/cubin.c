#include "common/image/formats.h"

#include <elf.h>

/* e_ident[EI_ABIVERSION] tells the layout of e_flags. */
enum {
    LAYOUT_7 = 7,
    LAYOUT_7_ARCH_SPECIFIC = 0x800,
    LAYOUT_8 = 8,
    LAYOUT_8_ARCH_SPECIFIC = 0x8 /* Until CUDA 12.9; from 13.0 the mark is in .nv.compat. */
};

enum {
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
    return arch->sm != 0;
}

/* A record is a format, an attribute and 16 bits: the value, or the size of what follows. */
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

/* Grows the entry to include the given range of `bytes`. */
static bool cover(struct image_entry *entry, struct view bytes, uint64_t offset, uint64_t size)
{
    struct view range;
    if (!view_slice(bytes, offset, size, &range))
        return false;
    if (size && offset + size > entry->stored.size)
        entry->stored.size = offset + size;
    return true;
}

static bool find_section_table(const Elf64_Ehdr *header, struct view bytes, struct view *table)
{
    if (header->e_shoff < sizeof(*header) || header->e_shentsize != sizeof(Elf64_Shdr) ||
        !view_slice(bytes, header->e_shoff, sizeof(Elf64_Shdr), table))
        return false;
    uint64_t count = header->e_shnum;
    if (count == 0) /* Too many for 16 bits: the first section holds the count. */
        count = view_integer(*table, offsetof(Elf64_Shdr, sh_size), 8);
    return count != 0 && count <= bytes.size / sizeof(Elf64_Shdr) &&
           view_slice(bytes, header->e_shoff, count * sizeof(Elf64_Shdr), table);
}

static bool read_sections(const Elf64_Ehdr *header, struct view bytes, struct image_entry *entry)
{
    struct view table;
    if (!find_section_table(header, bytes, &table) ||
        !cover(entry, bytes, header->e_shoff, table.size))
        return false;

    struct view compat = {0};
    for (size_t offset = 0; offset < table.size; offset += sizeof(Elf64_Shdr)) {
        Elf64_Shdr section;
        memcpy(&section, table.data + offset, sizeof(section));
        /* A section that starts before the table ends before it. Its size must not count:
         * relocatable cubins give shared and global memory a size, no bytes and a type of
         * NVIDIA's own in place of SHT_NOBITS. */
        if (section.sh_offset > header->e_shoff && section.sh_type != SHT_NOBITS &&
            !cover(entry, bytes, section.sh_offset, section.sh_size))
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
    Elf64_Ehdr header;
    if (bytes.size < sizeof(header))
        return REASON_CORRUPT_IMAGE;
    if (bytes.data[EI_CLASS] != ELFCLASS64 || bytes.data[EI_DATA] != ELFDATA2LSB)
        return REASON_UNKNOWN_IMAGE;
    memcpy(&header, bytes.data, sizeof(header));

    struct image_entry entry = {.kind = CODE_SASS, .stored = view_of(bytes.data, sizeof(header))};
    if (header.e_machine != EM_CUDA || !read_arch(&header, &entry.arch))
        return REASON_UNKNOWN_IMAGE;
    if (!cover(&entry, bytes, header.e_phoff, (uint64_t)header.e_phnum * header.e_phentsize) ||
        !read_sections(&header, bytes, &entry))
        return REASON_CORRUPT_IMAGE;
    return image_set_bare(image, IMAGE_CUBIN, &entry);
}
