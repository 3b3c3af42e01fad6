#include "common/host/object.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/host/fork.h"

#include <stdlib.h>

enum {
    MAX_MAPS_BYTES = 64 << 20
};

/* glibc does not reset the lock of dl_iterate_phdr in a child, whose next dlopen would hang. */
int object_walk(int (*visit)(struct dl_phdr_info *, size_t, void *), void *context)
{
    fork_hold();
    int result = dl_iterate_phdr(visit, context);
    fork_allow();
    return result;
}

static int read_load_count(struct dl_phdr_info *info, size_t size, void *count)
{
    (void)size;
    *(uint64_t *)count = info->dlpi_adds;
    return 1;
}

uint64_t object_load_count(void)
{
    uint64_t count = 0;
    object_walk(read_load_count, &count);
    return count;
}

struct search {
    const void *address;
    struct object *found;
};

const ElfW(Phdr) * object_segment(const struct object *object, uint32_t type, const void *address)
{
    for (size_t i = 0; i < object->header_count; i++) {
        const ElfW(Phdr) *header = &object->headers[i];
        uintptr_t offset = (uintptr_t)address - object->base - header->p_vaddr;
        if (header->p_type == type && offset < header->p_memsz)
            return header;
    }
    return NULL;
}

struct object object_of(const struct dl_phdr_info *info)
{
    struct object object = {.name = info->dlpi_name,
                            .base = info->dlpi_addr,
                            .start = UINTPTR_MAX,
                            .headers = info->dlpi_phdr,
                            .header_count = info->dlpi_phnum};
    for (size_t i = 0; i < object.header_count; i++) {
        const ElfW(Phdr) *header = &object.headers[i];
        uintptr_t start = object.base + header->p_vaddr;
        if (header->p_type == PT_LOAD && start < object.start)
            object.start = start;
        if (header->p_type == PT_LOAD && start + header->p_memsz > object.end)
            object.end = start + header->p_memsz;
    }
    return object;
}

static int visit_object(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    const struct search *search = context;
    if ((uintptr_t)search->address < info->dlpi_addr)
        return 0;
    struct object object = object_of(info);
    if (!object_segment(&object, PT_LOAD, search->address))
        return 0;
    *search->found = object;
    return 1;
}

bool object_find(const void *address, struct object *object)
{
    return object_walk(visit_object, &(struct search){address, object}) != 0;
}

uintptr_t object_dynamic_value(const struct object *object, int64_t tag)
{
    for (size_t i = 0; i < object->header_count; i++) {
        if (object->headers[i].p_type != PT_DYNAMIC)
            continue;
        const ElfW(Dyn) *entry = object_memory(object, object->headers[i].p_vaddr);
        for (; entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag == tag)
                return entry->d_un.d_val;
    }
    return 0;
}

/* The loader has relocated the dynamic section's addresses, unless that section is read-only. */
const void *object_dynamic_address(const struct object *object, int64_t tag)
{
    uintptr_t address = object_dynamic_value(object, tag);
    if (address == 0)
        return NULL;
    return object_memory(object, address >= object->start ? address - object->base : address);
}

struct symbol_range {
    uint32_t first, end;
};

/* The symbols among which `name` must be: its chain in the GNU hash table, or else all. */
static struct symbol_range candidates(const struct object *object, const char *name)
{
    const struct {
        uint32_t bucket_count, first_symbol, filter_words, filter_shift;
        uintptr_t filter[];
    } *table = object_dynamic_address(object, DT_GNU_HASH);
    if (!table) {
        const uint32_t *old_table = object_dynamic_address(object, DT_HASH);
        return (struct symbol_range){0, old_table ? old_table[1] : 0};
    }
    uint32_t hash = 5381;
    for (; *name; name++)
        hash = hash * 33 + (uint8_t)*name;
    const uint32_t *buckets = (const uint32_t *)(table->filter + table->filter_words);
    const uint32_t *chains = buckets + table->bucket_count;
    uint32_t first = buckets[hash % table->bucket_count];
    uint32_t last = first;
    while (first && !(chains[last - table->first_symbol] & 1))
        last++;
    return (struct symbol_range){first, last + 1};
}

void *object_function(const struct object *object, const char *name)
{
    const ElfW(Sym) *symbols = object_dynamic_address(object, DT_SYMTAB);
    const char *names = object_dynamic_address(object, DT_STRTAB);
    struct symbol_range range = candidates(object, name);
    for (uint32_t i = range.first; symbols && names && i < range.end; i++)
        if (symbols[i].st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC &&
            strcmp(names + symbols[i].st_name, name) == 0)
            return object_memory(object, symbols[i].st_value);
    return NULL;
}

/* `line` is one of /proc/self/maps. */
static void read_path(struct view line, struct mapped_file *file)
{
    static const char deleted[] = " (deleted)";
    const char *start = memchr(line.data, '/', line.size);
    if (!start)
        return;
    size_t length = line.size - (size_t)(start - (const char *)line.data);
    size_t suffix = strlen(deleted);
    file->is_deleted = length > suffix && memcmp(start + length - suffix, deleted, suffix) == 0;
    file->path = strndup(start, file->is_deleted ? length - suffix : length);
}

bool mapped_file_at(uintptr_t address, struct mapped_file *file)
{
    *file = (struct mapped_file){0};
    struct buffer maps = {0};
    file_read("/proc/self/maps", MAX_MAPS_BYTES, &maps);
    struct view rest = buffer_view(&maps);
    for (struct view line; !file->path && text_next_field(&rest, '\n', &line);) {
        char *dash = NULL;
        uintptr_t start = strtoul((const char *)line.data, &dash, 16);
        if (*dash == '-' && address >= start && address < strtoul(dash + 1, NULL, 16))
            read_path(line, file);
    }
    buffer_release(&maps);
    return file->path != NULL;
}
