#include "tools/inspect/kernels.h"

#include <ctype.h>
#include <gelf.h>

enum {
    SYMBOL_IS_KERNEL = 0x10,   /* In st_other. */
    MAX_NAMES_BYTES = 64 << 20 /* Many symbols can share one long name. */
};

static bool add_name(struct buffer *names, struct view name)
{
    if (name.size) {
        buffer_add(names, name);
        buffer_add(names, view_of("", 1));
    }
    return names->size <= MAX_NAMES_BYTES;
}

static bool add_symbols(Elf *elf, Elf_Scn *section, const GElf_Shdr *header, struct buffer *names)
{
    Elf_Data *table = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(table, i, &symbol); i++) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || !(symbol.st_other & SYMBOL_IS_KERNEL) ||
            symbol.st_shndx == SHN_UNDEF)
            continue;
        const char *name = elf_strptr(elf, header->sh_link, symbol.st_name);
        if (!name || !add_name(names, view_of_string(name)))
            return false;
    }
    return table != NULL;
}

static bool add_cubin_kernels(struct buffer *cubin, struct buffer *names)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory((char *)cubin->data, cubin->size);
    Elf_Scn *section = elf_nextscn(elf, NULL);
    bool is_sound = section != NULL;
    for (GElf_Shdr header; section; section = elf_nextscn(elf, section)) {
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB) {
            is_sound = add_symbols(elf, section, &header, names);
            break;
        }
    }
    elf_end(elf);
    return is_sound;
}

static const char *after(const char *text, const char *end)
{
    const char *found = strstr(text, end);
    return found ? found + strlen(end) : text + strlen(text);
}

static size_t identifier_length(const char *text)
{
    size_t length = 0;
    while (isalnum((uint8_t)text[length]) || (text[length] && strchr("_$%", text[length])))
        length++;
    return length;
}

/* A declaration of another module's kernel starts with .extern. */
static bool add_ptx_kernels(const char *ptx, struct buffer *names)
{
    struct view previous = {0};
    bool name_follows = false;
    while (*ptx) {
        size_t length = identifier_length(ptx + (*ptx == '.')) + (*ptx == '.');
        struct view word = view_of(ptx, length);
        if (length) {
            if (name_follows && !add_name(names, word))
                return false;
            name_follows = view_equal(word, view_of_string(".entry")) &&
                           !view_equal(previous, view_of_string(".extern"));
            previous = word;
            ptx += length;
        } else if (*ptx == '"') {
            ptx = after(ptx + 1, "\"");
        } else if (ptx[0] == '/' && (ptx[1] == '/' || ptx[1] == '*')) {
            ptx = after(ptx + 2, ptx[1] == '/' ? "\n" : "*/");
        } else {
            ptx++;
        }
    }
    return true;
}

void kernels_of_entry(struct scan_command *command, const struct scan_file *file,
                      const struct scan_image *image, const struct image_entry *entry,
                      struct buffer *names)
{
    buffer_truncate(names, 0);
    struct buffer code = {0};
    if (!entry->opaque && (entry->kind == CODE_SASS || entry->kind == CODE_PTX) &&
        scan_command_unpack(command, file, image, entry, &code)) {
        bool is_sound = entry->kind == CODE_PTX ? add_ptx_kernels(buffer_string(&code), names)
                                                : add_cubin_kernels(&code, names);
        if (!is_sound || names->failed) {
            scan_command_problem(command, file->path, scan_command_entry_offset(image, entry),
                                 names->failed ? "memory ran out"
                                               : "an entry whose kernels cannot be read");
            buffer_release(names);
        }
    }
    buffer_release(&code);
}
