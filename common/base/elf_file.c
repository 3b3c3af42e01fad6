#include "common/base/elf_file.h"

#include "common/base/file.h"

static bool read_at(const struct elf_file *file, void *out, size_t size, uint64_t offset)
{
    struct view part;
    if (file->fd >= 0)
        return file_read_at(file->fd, out, size, offset);
    if (!view_slice(file->bytes, offset, size, &part))
        return false;
    memcpy(out, part.data, size);
    return true;
}

/* The class comes first, because the header of a 32-bit file is shorter. */
static bool read_header(struct elf_file *file)
{
    const uint8_t *ident = file->header.e_ident;
    return read_at(file, &file->header, EI_DATA + 1, 0) && memcmp(ident, ELFMAG, SELFMAG) == 0 &&
           ident[EI_CLASS] == ELFCLASS64 && ident[EI_DATA] == ELFDATA2LSB &&
           read_at(file, &file->header, sizeof(file->header), 0);
}

bool elf_file_in_memory(struct elf_file *file, struct view bytes)
{
    *file = (struct elf_file){.bytes = bytes, .fd = -1};
    return read_header(file);
}

bool elf_file_on_disk(struct elf_file *file, int fd)
{
    *file = (struct elf_file){.fd = fd};
    return read_header(file);
}

uint64_t elf_file_section_count(const struct elf_file *file)
{
    const Elf64_Ehdr *header = &file->header;
    if (header->e_shoff < sizeof(*header) || header->e_shentsize != sizeof(Elf64_Shdr))
        return 0;
    uint64_t count = header->e_shnum;
    if (file->fd >= 0)
        return count;
    /* A large cubin has too many sections for 16 bits. Its first section then holds the count. */
    Elf64_Shdr first;
    if (count == 0 && read_at(file, &first, sizeof(first), header->e_shoff))
        count = first.sh_size;
    struct view table;
    bool fits = count <= file->bytes.size / sizeof(first) &&
                view_slice(file->bytes, header->e_shoff, count * sizeof(first), &table);
    return fits ? count : 0;
}

bool elf_file_section(const struct elf_file *file, uint64_t index, Elf64_Shdr *section)
{
    return index < elf_file_section_count(file) &&
           read_at(file, section, sizeof(*section),
                   file->header.e_shoff + index * sizeof(*section));
}

bool elf_file_segment(const struct elf_file *file, uint64_t index, Elf64_Phdr *segment)
{
    return index < file->header.e_phnum && read_at(file, segment, sizeof(*segment),
                                                   file->header.e_phoff + index * sizeof(*segment));
}

bool elf_file_find_name(const struct elf_file *file, const char *name, Elf64_Shdr *section)
{
    char found[32];
    size_t size = strlen(name) + 1;
    Elf64_Shdr names;
    if (size > sizeof(found) || !elf_file_section(file, file->header.e_shstrndx, &names))
        return false;
    for (uint64_t i = 0; elf_file_section(file, i, section); i++)
        if (read_at(file, found, size, names.sh_offset + section->sh_name) &&
            memcmp(found, name, size) == 0)
            return true;
    return false;
}

bool elf_file_find_type(const struct elf_file *file, uint32_t type, Elf64_Shdr *section)
{
    for (uint64_t i = 0; elf_file_section(file, i, section); i++)
        if (section->sh_type == type)
            return true;
    return false;
}

bool elf_file_next_symbol(struct view *table, Elf64_Sym *symbol)
{
    if (table->size < sizeof(*symbol))
        return false;
    memcpy(symbol, table->data, sizeof(*symbol));
    return view_slice(*table, sizeof(*symbol), table->size - sizeof(*symbol), table);
}
