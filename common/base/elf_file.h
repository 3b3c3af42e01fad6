/* Reads the headers of a 64-bit, little-endian ELF file, which may be damaged: every read is
 * checked against the file's end. Nothing is allocated, so there is nothing to release. */
#pragma once

#include "common/base/view.h"

#include <elf.h>

struct elf_file {
    struct view bytes; /* Of a file in memory. */
    int fd;            /* Of a file on disk; else -1. */
    Elf64_Ehdr header;
};

/* Both borrow their source, and read only the file header. False if it is not such an ELF file. */
bool elf_file_in_memory(struct elf_file *file, struct view bytes);
bool elf_file_on_disk(struct elf_file *file, int fd);

/* 0 if the section table is absent, or if it does not lie within a file in memory. */
uint64_t elf_file_section_count(const struct elf_file *file);

/* False if the file has no section or segment with that index. */
bool elf_file_section(const struct elf_file *file, uint64_t index, Elf64_Shdr *section);
bool elf_file_segment(const struct elf_file *file, uint64_t index, Elf64_Phdr *segment);

/* Finds the first section with this name, of up to 31 characters, or with this SHT_ type. */
bool elf_file_find_name(const struct elf_file *file, const char *name, Elf64_Shdr *section);
bool elf_file_find_type(const struct elf_file *file, uint32_t type, Elf64_Shdr *section);

/* The bytes of a section, for a file in memory. False if they reach beyond its end. */
static inline bool elf_file_content(const struct elf_file *file, const Elf64_Shdr *section,
                                    struct view *content)
{
    return view_slice(file->bytes, section->sh_offset, section->sh_size, content);
}

/* Takes the next symbol off the content of a symbol table. False at its end. */
bool elf_file_next_symbol(struct view *table, Elf64_Sym *symbol);
