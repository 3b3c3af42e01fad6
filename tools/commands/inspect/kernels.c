#include "tools/commands/inspect/kernels.h"

#include "common/base/elf_file.h"
#include "common/base/text.h"

#include <ctype.h>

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

/* A cubin flags a kernel's function. A code object has a descriptor for it, named "NAME.kd". */
static struct view kernel_name(const Elf64_Sym *symbol, struct view name, bool is_amd)
{
    struct view suffix;
    unsigned type = ELF64_ST_TYPE(symbol->st_info);
    if (symbol->st_shndx == SHN_UNDEF)
        return (struct view){0};
    if (!is_amd)
        return type == STT_FUNC ? name : (struct view){0};
    bool is_descriptor = type == STT_OBJECT && view_slice(name, name.size - 3, 3, &suffix) &&
                         view_equal(suffix, view_of_string(".kd"));
    return view_of(name.data, is_descriptor ? name.size - 3 : 0);
}

static bool add_elf_kernels(struct view cubin, bool is_amd, struct buffer *names)
{
    struct elf_file file;
    Elf64_Shdr section;
    struct view symbols, strings;
    if (!elf_file_in_memory(&file, cubin) || !elf_file_section_count(&file))
        return false;
    if (!elf_file_find_type(&file, is_amd ? SHT_DYNSYM : SHT_SYMTAB, &section))
        return true;
    if (!elf_file_content(&file, &section, &symbols) ||
        !elf_file_section(&file, section.sh_link, &section) ||
        !elf_file_content(&file, &section, &strings))
        return false;
    for (Elf64_Sym symbol; elf_file_next_symbol(&symbols, &symbol);) {
        if (!is_amd && !(symbol.st_other & SYMBOL_IS_KERNEL))
            continue;
        struct view rest, name;
        if (!view_slice(strings, symbol.st_name, strings.size - symbol.st_name, &rest) ||
            !text_next_field(&rest, '\0', &name) ||
            !add_name(names, kernel_name(&symbol, name, is_amd)))
            return false;
    }
    return true;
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
    bool is_amd = entry->kind == CODE_AMD_OBJECT;
    if (!entry->opaque && (is_amd || entry->kind == CODE_SASS || entry->kind == CODE_PTX) &&
        scan_command_unpack(command, file, image, entry, &code)) {
        bool is_sound = entry->kind == CODE_PTX
                            ? add_ptx_kernels(buffer_string(&code), names)
                            : add_elf_kernels(buffer_view(&code), is_amd, names);
        if (!is_sound) {
            scan_command_problem(command, file->path, scan_command_entry_offset(image, entry),
                                 "an entry whose kernels cannot be read");
            buffer_release(names);
        }
    }
    buffer_release(&code);
}
