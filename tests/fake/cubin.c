#include "tests/fake/driver.h"

#include <elf.h>

enum {
    SYMBOL_IS_KERNEL = 0x10, /* In st_other. */
    SYMBOL_TYPE_CUDA_OBJECT = 13
};

static const Elf64_Ehdr *header_of(struct view cubin)
{
    return (const void *)cubin.data;
}

static Elf64_Shdr section_at(struct view cubin, size_t index)
{
    Elf64_Shdr section;
    memcpy(&section, cubin.data + header_of(cubin)->e_shoff + index * sizeof(section),
           sizeof(section));
    return section;
}

static const char *string_at(struct view cubin, size_t table, size_t offset)
{
    return (const char *)cubin.data + section_at(cubin, table).sh_offset + offset;
}

struct digest cubin_code_digest(struct view cubin)
{
    struct buffer code = {0};
    for (size_t i = 0; cubin.size && i < header_of(cubin)->e_shnum; i++) {
        Elf64_Shdr section = section_at(cubin, i);
        const char *name = string_at(cubin, header_of(cubin)->e_shstrndx, section.sh_name);
        if (strstr(name, ".text.") == name || strcmp(name, ".nv.global.init") == 0) {
            buffer_add_string(&code, name);
            buffer_add_sized(&code, view_of(cubin.data + section.sh_offset, section.sh_size));
        }
    }
    struct digest digest = digest_of(buffer_view(&code));
    buffer_release(&code);
    return digest;
}

static bool has_kind(Elf64_Sym symbol, bool kernel)
{
    unsigned type = ELF64_ST_TYPE(symbol.st_info);
    if (kernel)
        return type == STT_FUNC && (symbol.st_other & SYMBOL_IS_KERNEL);
    return type == STT_OBJECT || type == SYMBOL_TYPE_CUDA_OBJECT;
}

unsigned cubin_count_symbols(struct view cubin, bool kernels, const char *name)
{
    unsigned count = 0;
    for (size_t i = 0; i < header_of(cubin)->e_shnum; i++) {
        Elf64_Shdr table = section_at(cubin, i);
        Elf64_Sym symbol;
        for (size_t at = 0; table.sh_type == SHT_SYMTAB && at < table.sh_size;
             at += sizeof(symbol)) {
            memcpy(&symbol, cubin.data + table.sh_offset + at, sizeof(symbol));
            count += has_kind(symbol, kernels) &&
                     (!name || strcmp(name, string_at(cubin, table.sh_link, symbol.st_name)) == 0);
        }
    }
    return count;
}
