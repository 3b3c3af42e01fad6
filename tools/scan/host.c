/* Executables, shared libraries and objects. Every byte is searched, so a file whose section table
 * is stripped or damaged still gives up its images. */
#include "common/base/array.h"
#include "tools/scan/scanner.h"

#include <gelf.h>
#include <stdlib.h>

#define LINKING_WRAPPER_START UINT64_C(0x00000002466243B1) /* Magic and version 2. */

enum {
    WRAPPER_BYTES = 24,
    MAX_SEGMENTS = 256,
    MAX_LINKING_WRAPPERS = 4096
};

struct container_section {
    size_t start, end;
    bool is_relocatable;
};

struct host {
    const struct scan_source *source;
    Elf *elf;
    GElf_Ehdr header;
    struct container_section *sections;
    size_t section_count;
    GElf_Shdr wrappers, relocations;
    size_t first_image;
};

static bool table_fits(const struct host *host, uint64_t offset, uint64_t count, uint64_t size)
{
    struct view table;
    return view_slice(host->source->bytes, offset, count * size, &table);
}

static void note_section(struct host *host, const GElf_Shdr *header, const char *name)
{
    bool is_relocatable = strcmp(name, "__nv_relfatbin") == 0;
    if (is_relocatable || strcmp(name, ".nv_fatbin") == 0) {
        struct container_section *section = ARRAY_PUSH(host->sections, host->section_count);
        if (section)
            *section = (struct container_section){
                header->sh_offset, header->sh_offset + header->sh_size, is_relocatable};
    } else if (strcmp(name, ".nvFatBinSegment") == 0) {
        host->wrappers = *header;
    } else if (strcmp(name, ".rela.dyn") == 0) {
        host->relocations = *header;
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
    const struct container_section *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static void search_file(struct host *host)
{
    const struct scan_source *source = host->source;
    struct scan_file *file = source->file;
    if (host->section_count)
        qsort(host->sections, host->section_count, sizeof(*host->sections), compare_sections);
    size_t position = 0;
    for (size_t i = 0; i < host->section_count; i++) {
        const struct container_section *section = &host->sections[i];
        if (section->start < position)
            continue;
        search_range(source, position, section->start, false);
        size_t image = file->image_count;
        search_range(source, section->start, section->end, true);
        if (section->is_relocatable && host->header.e_type != ET_REL) {
            for (; image < file->image_count; image++)
                file->images[image].role = SCAN_LINK_INPUT;
        }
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

/* Some linkers leave a pointer's value to its relocation alone. */
static uint64_t relocated_pointer(const struct host *host, uint64_t address)
{
    const GElf_Shdr *table = &host->relocations;
    for (uint64_t at = 0; at + sizeof(Elf64_Rela) <= table->sh_size; at += sizeof(Elf64_Rela)) {
        uint64_t row = table->sh_offset + at;
        if (view_integer(host->source->bytes, row, 8) == address)
            return view_integer(host->source->bytes, row + offsetof(Elf64_Rela, r_addend), 8);
    }
    return SCAN_NOWHERE;
}

static void mark_linked(const struct host *host)
{
    struct scan_file *file = host->source->file;
    const GElf_Shdr *wrappers = &host->wrappers;
    size_t found = 0;
    for (uint64_t at = 0; at + WRAPPER_BYTES <= wrappers->sh_size; at += 8) {
        if (view_integer(host->source->bytes, wrappers->sh_offset + at, 8) != LINKING_WRAPPER_START)
            continue;
        if (++found > MAX_LINKING_WRAPPERS)
            return;
        uint64_t address = view_integer(host->source->bytes, wrappers->sh_offset + at + 8, 8);
        if (!address)
            address = relocated_pointer(host, wrappers->sh_addr + at + 8);
        for (size_t i = host->first_image; address != SCAN_NOWHERE && i < file->image_count; i++) {
            if (file->images[i].address == address)
                file->images[i].role = SCAN_LINKED;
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
        if (host.header.e_type != ET_REL)
            mark_linked(&host);
    }
    elf_end(host.elf);
    free(host.sections);
}
