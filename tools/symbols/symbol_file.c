#include "tools/symbols/symbol_file.h"

#include "common/base/array.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/host/build_id.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#define DEBUG_ROOT "/usr/lib/debug"

static bool has_build_id(Elf *elf, const char *wanted)
{
    const void *bytes;
    struct build_id id = {0};
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
    if (size > 0 && (size_t)size * 2 < sizeof(id.text))
        text_write_hex(id.text, view_of(bytes, (size_t)size));
    return strcmp(id.text, wanted) == 0;
}

static Elf_Scn *find_section(Elf *elf, uint32_t type, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type == type)
            return section;
    return NULL;
}

static void index_symbols(struct symbol_source *source)
{
    GElf_Shdr header;
    Elf_Scn *section = find_section(source->elf, SHT_SYMTAB, &header);
    if (!section)
        section = find_section(source->elf, SHT_DYNSYM, &header);
    Elf_Data *table = section ? elf_getdata(section, NULL) : NULL;
    if (!table)
        return;
    source->names = header.sh_link;
    GElf_Sym symbol;
    for (int i = 0; i < INT_MAX && gelf_getsym(table, i, &symbol); i++) {
        if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF)
            spans_add(
                &source->functions,
                (struct span){symbol.st_value, symbol.st_value + symbol.st_size, symbol.st_name});
    }
    spans_sort(&source->functions);
}

static void close_source(struct symbol_source *source)
{
    debug_info_close(source->debug_info);
    spans_release(&source->functions);
    elf_end(source->elf);
    *source = (struct symbol_source){0};
}

static enum symbols_status read_source(struct symbol_source *source, int fd, const char *build_id)
{
    source->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    if (elf_kind(source->elf) != ELF_K_ELF || !elf_nextscn(source->elf, NULL))
        return SYMBOLS_FILE_DAMAGED;
    if (!has_build_id(source->elf, build_id))
        return SYMBOLS_FILE_CHANGED;
    index_symbols(source);
    source->debug_info = debug_info_open(source->elf);
    return elf_cntl(source->elf, ELF_C_FDREAD) == 0 ? SYMBOLS_NO_SYMBOL : SYMBOLS_FILE_DAMAGED;
}

static enum symbols_status open_source(struct symbol_source *source, const char *path,
                                       const char *build_id)
{
    /* A log can name anything, and merely opening a device can have an effect. */
    struct stat kind;
    bool is_file = stat(path, &kind) == 0 && S_ISREG(kind.st_mode);
    int fd = is_file ? file_open(path, O_RDONLY | O_NONBLOCK) : -1;
    if (fd < 0)
        return SYMBOLS_FILE_MISSING;
    enum symbols_status status = read_source(source, fd, build_id);
    if (status != SYMBOLS_NO_SYMBOL)
        close_source(source);
    file_close(fd);
    return status;
}

static void try_debug_file(struct symbol_file *file, struct buffer *path, const char *build_id)
{
    if (!file->debug.elf)
        open_source(&file->debug, buffer_string(path), build_id);
    buffer_release(path);
}

/* Searches the places where GDB looks. */
static void find_debug_file(struct symbol_file *file, const char *path, const char *build_id)
{
    struct buffer candidate = {0};
    buffer_printf(&candidate, "%s/.build-id/%.2s/%s.debug", DEBUG_ROOT, build_id, build_id + 2);
    try_debug_file(file, &candidate, build_id);

    GElf_Word checksum;
    const char *link =
        file->binary.elf ? dwelf_elf_gnu_debuglink(file->binary.elf, &checksum) : NULL;
    char *folder = link ? realpath(path, NULL) : NULL;
    if (!folder)
        return;
    *strrchr(folder, '/') = '\0';
    const char *const places[][2] = {{"", ""}, {"", "/.debug"}, {DEBUG_ROOT, ""}};
    for (size_t i = 0; i < ARRAY_COUNT(places); i++) {
        buffer_printf(&candidate, "%s%s%s/%s", places[i][0], folder, places[i][1], link);
        try_debug_file(file, &candidate, build_id);
    }
    free(folder);
}

void symbol_file_open(struct symbol_file *file, const char *path, const char *build_id)
{
    elf_version(EV_CURRENT);
    *file = (struct symbol_file){0};
    file->status = open_source(&file->binary, path, build_id);
    size_t digits = strspn(build_id, "0123456789abcdef");
    if (!file->binary.debug_info && digits > 2 && !build_id[digits])
        find_debug_file(file, path, build_id);
}

static const char *symbol_name(const struct symbol_source *source, uint64_t address)
{
    const struct span *span = spans_find(&source->functions, address);
    const char *name = span ? elf_strptr(source->elf, source->names, span->value) : NULL;
    return name && *name ? name : NULL;
}

static bool is_mangled(const char *name)
{
    return name && strncmp(name, "_Z", 2) == 0;
}

size_t symbol_file_find(struct symbol_file *file, uint64_t address,
                        struct symbols_place places[DEBUG_INFO_MAX_PLACES])
{
    struct debug_info *info =
        file->binary.debug_info ? file->binary.debug_info : file->debug.debug_info;
    size_t count = info ? debug_info_find(info, address, places) : 0;
    if (count == 0)
        places[count++] = (struct symbols_place){0};

    /* DWARF gives a C++ function with internal linkage only its bare name. */
    struct symbols_place *outermost = &places[count - 1];
    const char *symbol = symbol_name(&file->debug, address);
    if (!symbol)
        symbol = symbol_name(&file->binary, address);
    if (!outermost->function || (is_mangled(symbol) && !is_mangled(outermost->function)))
        outermost->function = symbol;
    return places[0].function || places[0].file ? count : 0;
}
