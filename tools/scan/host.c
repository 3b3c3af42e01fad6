/* Executables, shared libraries and objects. All is searched but the linker's tables, so a file
 * whose section table is stripped or damaged still gives up its images. */
#include "tools/base/sort.h"
#include "tools/scan/amd_image.h"
#include "tools/scan/scanner.h"

#include <gelf.h>
#include <stdlib.h>

enum {
    WRAPPER_BYTES = 24,
    MAX_SEGMENTS = 256,
    HIP_WRAPPER_MAGIC = 0x48495046
};

/* A section that is not searched in the usual way. */
struct special_section {
    size_t start, end;
    enum section_use {
        SECTION_CONTAINERS,
        SECTION_LINK_INPUTS,
        SECTION_TABLE /* Of symbols, their names or relocations: often a large part of a file. */
    } use;
};

struct host {
    const struct scan_source *source;
    Elf *elf;
    GElf_Ehdr header;
    struct special_section *sections;
    size_t section_count;
    GElf_Shdr wrappers, relocations;
    GElf_Shdr wrapper_relocations; /* Of an object. */
    size_t first_image;
    bool has_bytecode; /* From gcc -flto. */
};

static bool table_fits(const struct host *host, uint64_t offset, uint64_t count, uint64_t size)
{
    struct view table;
    return view_slice(host->source->bytes, offset, count * size, &table);
}

static void note_amd_section(const struct host *host, const GElf_Shdr *header, const char *name)
{
    const struct scan_source *source = host->source;
    struct view content = view_of(source->bytes.data + header->sh_offset, header->sh_size);
    struct image image;
    if (view_starts_with(view_of_string(name), view_of_string(AMD_BUNDLE_MAGIC))) {
        if (amd_image_of_section(&image, view_of_string(name + strlen(AMD_BUNDLE_MAGIC)), content))
            scanner_add(source, &image, header->sh_offset);
    } else if (strcmp(name, ".hipFatBinSegment") == 0) {
        if (content.size && view_integer(content, 0, 4) != HIP_WRAPPER_MAGIC)
            scanner_damage(source, header->sh_offset,
                           "its HIP code lies elsewhere, as in kpack archives, and is not read");
    } else if (strcmp(name, ".llvm.offloading") == 0) {
        if (view_contains(content, view_of_string("amdgcn-amd-amdhsa")))
            scanner_damage(source, header->sh_offset,
                           "AMD's code in an .llvm.offloading section is not read");
    }
}

static void add_section(struct host *host, const GElf_Shdr *header, enum section_use use)
{
    *ARRAY_PUSH(host->sections, host->section_count) =
        (struct special_section){header->sh_offset, header->sh_offset + header->sh_size, use};
}

static void note_section(struct host *host, const GElf_Shdr *header, const char *name)
{
    uint32_t type = header->sh_type;
    if (type == SHT_SYMTAB || type == SHT_DYNSYM || type == SHT_STRTAB || type == SHT_RELA)
        add_section(host, header, SECTION_TABLE);
    if (strcmp(name, "__nv_relfatbin") == 0) {
        add_section(host, header, SECTION_LINK_INPUTS);
    } else if (strcmp(name, ".nv_fatbin") == 0 || strcmp(name, ".hip_fatbin") == 0) {
        add_section(host, header, SECTION_CONTAINERS);
    } else if (strcmp(name, ".nvFatBinSegment") == 0) {
        host->wrappers = *header;
    } else if (strcmp(name, ".rela.dyn") == 0) {
        host->relocations = *header;
    } else if (strcmp(name, ".rela.nvFatBinSegment") == 0) {
        host->wrapper_relocations = *header;
    } else if (view_starts_with(view_of_string(name), view_of_string(".gnu.lto_"))) {
        host->has_bytecode = true;
    } else {
        note_amd_section(host, header, name);
    }
}

static void read_sections(struct host *host)
{
    const GElf_Ehdr *file = &host->header;
    size_t names;
    if (!table_fits(host, file->e_shoff, file->e_shnum, file->e_shentsize) ||
        elf_getshdrstrndx(host->elf, &names) != 0) {
        scanner_damage(host->source, host->source->bytes.size,
                       "truncated or corrupt: the file ends before its section table does");
        return;
    }
    bool is_damaged = false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(host->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS ||
            header.sh_type == SHT_NULL)
            continue;
        const char *name = elf_strptr(host->elf, names, header.sh_name);
        if (table_fits(host, header.sh_offset, 1, header.sh_size)) {
            note_section(host, &header, name ? name : "");
        } else if (!is_damaged) {
            is_damaged = true;
            scanner_damage(host->source, file->e_shoff + elf_ndxscn(section) * file->e_shentsize,
                           "a section reaches beyond the end of the file");
        }
    }
}

static int compare_sections(const void *left, const void *right)
{
    const struct special_section *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static void search_file(struct host *host)
{
    const struct scan_source *source = host->source;
    struct scan_file *file = source->file;
    SORT(host->sections, host->section_count, compare_sections);
    size_t position = 0;
    for (size_t i = 0; i < host->section_count; i++) {
        const struct special_section *section = &host->sections[i];
        bool overlaps_next = i + 1 < host->section_count && section[1].start < section->end;
        if (section->start < position || (section->use == SECTION_TABLE && overlaps_next))
            continue;
        search_range(source, position, section->start, false);
        size_t image = file->image_count;
        if (section->use != SECTION_TABLE)
            search_range(source, section->start, section->end, true);
        /* What lies in these sections is registered, so LTO-IR alone fails there. */
        for (; image < file->image_count; image++)
            file->images[image].role =
                section->use == SECTION_LINK_INPUTS ? SCAN_LINK_INPUT : SCAN_STANDALONE;
        position = section->end;
    }
    search_range(source, position, source->bytes.size, false);
}

static void set_addresses(const struct host *host)
{
    struct scan_file *file = host->source->file;
    GElf_Phdr segment;
    for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(host->elf, i, &segment); i++) {
        if (segment.p_type != PT_LOAD)
            continue;
        for (size_t j = host->first_image; j < file->image_count; j++) {
            uint64_t position = file->images[j].offset - host->source->offset;
            if (position >= segment.p_offset && position - segment.p_offset < segment.p_filesz)
                file->images[j].address = segment.p_vaddr + (position - segment.p_offset);
        }
    }
}

/* False if the table has no row for `place`. */
static bool find_relocation(const struct host *host, const GElf_Shdr *table, uint64_t place,
                            Elf64_Rela *row)
{
    for (uint64_t at = 0; at + sizeof(*row) <= table->sh_size; at += sizeof(*row)) {
        memcpy(row, host->source->bytes.data + table->sh_offset + at, sizeof(*row));
        if (row->r_offset == place)
            return true;
    }
    return false;
}

/* Where a pointer among an object's wrappers leads, as an offset in the file. */
static uint64_t pointed_offset(const struct host *host, uint64_t place)
{
    Elf64_Rela row;
    GElf_Sym symbol;
    GElf_Shdr section;
    Elf_Scn *symbols = elf_getscn(host->elf, host->wrapper_relocations.sh_link);
    if (!find_relocation(host, &host->wrapper_relocations, place, &row) ||
        !gelf_getsym(elf_getdata(symbols, NULL), (int)ELF64_R_SYM(row.r_info), &symbol) ||
        !gelf_getshdr(elf_getscn(host->elf, symbol.st_shndx), &section))
        return SCAN_NOWHERE;
    return host->source->offset + section.sh_offset + symbol.st_value + (uint64_t)row.r_addend;
}

/* The same in a linked file, as an address. Some linkers store 0 there, and put the address only in
 * a relocation. */
static uint64_t pointed_address(const struct host *host, uint64_t place)
{
    Elf64_Rela row;
    uint64_t address = view_integer(host->source->bytes, host->wrappers.sh_offset + place, 8);
    if (address)
        return address;
    return find_relocation(host, &host->relocations, host->wrappers.sh_addr + place, &row)
               ? (uint64_t)row.r_addend
               : SCAN_NOWHERE;
}

static void mark_linked(const struct host *host)
{
    struct scan_file *file = host->source->file;
    const GElf_Shdr *wrappers = &host->wrappers;
    bool is_object = host->header.e_type == ET_REL;
    size_t found = 0;
    for (uint64_t at = 0; at + WRAPPER_BYTES <= wrappers->sh_size; at += 8) {
        if (view_integer(host->source->bytes, wrappers->sh_offset + at, 8) != SCAN_LINKING_WRAPPER)
            continue;
        if (++found > SCAN_MAX_LINKS)
            return;
        uint64_t target = is_object ? pointed_offset(host, at + 8) : pointed_address(host, at + 8);
        for (size_t i = host->first_image; target != SCAN_NOWHERE && i < file->image_count; i++) {
            struct scan_image *image = &file->images[i];
            if ((is_object ? image->offset : image->address) == target)
                image->role = SCAN_LINKED;
        }
    }
}

void host_scan(const struct scan_source *source)
{
    struct host host = {.source = source, .first_image = source->file->image_count};
    elf_version(EV_CURRENT);
    host.elf = elf_memory((char *)source->bytes.data, source->bytes.size);
    if (!host.elf || !gelf_getehdr(host.elf, &host.header)) {
        scanner_damage(source, 0, "a truncated or corrupt ELF header");
        search_range(source, 0, source->bytes.size, false);
    } else {
        read_sections(&host);
        search_file(&host);
        set_addresses(&host);
        mark_linked(&host);
        mark_empty_images(source->file, host.first_image);
        if (host.has_bytecode && source->file->image_count == host.first_image)
            scanner_bytecode(source);
    }
    elf_end(host.elf);
    free(host.sections);
}
