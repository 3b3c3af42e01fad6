/* nvcc adds the result of a device link to all that it links, for that command's architectures. If
 * there was nothing to link, the result defines nothing and is never registered. A source file
 * without device code gives the same, which is registered but holds nothing to ask for. */
#include "tools/scan/scanner.h"

#include <gelf.h>

enum {
    VACANT_MAX_BYTES = 8 << 10 /* Such cubins take about 2 KiB. Larger ones are not unpacked. */
};

static bool defines_nothing(Elf_Data *symbols)
{
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
        unsigned type = GELF_ST_TYPE(symbol.st_info);
        if (symbol.st_shndx != SHN_UNDEF && type != STT_NOTYPE && type != STT_SECTION)
            return false;
    }
    return symbols != NULL;
}

static bool entry_is_vacant(const struct image_entry *entry)
{
    struct buffer cubin = {0};
    Elf *elf = NULL;
    if (entry->kind == CODE_SASS && entry->size_bytes <= VACANT_MAX_BYTES &&
        image_unpack(entry, &cubin) == REASON_NONE)
        elf = elf_memory((char *)cubin.data, cubin.size);
    bool is_vacant = false;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB) {
            is_vacant = defines_nothing(elf_getdata(section, NULL));
            break;
        }
    }
    elf_end(elf);
    buffer_release(&cubin);
    return is_vacant;
}

bool vacant_image(const struct image *image)
{
    bool is_vacant = image->format == IMAGE_FATBIN && image->entry_count;
    for (size_t i = 0; is_vacant && i < image->entry_count; i++)
        is_vacant = entry_is_vacant(&image->entries[i]);
    return is_vacant;
}
