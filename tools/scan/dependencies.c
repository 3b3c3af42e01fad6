/* The libraries that the loader would map for a program, found in the order of ld.so(8). */
#include "common/base/array.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "tools/scan/scanner.h"

#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#define CACHE_MAGIC "glibc-ld.so.cache1.1"
#define NO_PARENT SIZE_MAX

enum {
    MAX_OBJECTS = 4096,
    MAX_NEEDED = 4096,
    CACHE_MAX_BYTES = 64 << 20,
    CACHE_HEADER_BYTES = 48,
    CACHE_ROW_BYTES = 24
};

struct linked_object {
    char *path;
    char *origin; /* The folder that $ORIGIN stands for. */
    char *rpath, *runpath, *soname;
    struct buffer needed; /* Each name ends with a NUL. */
    size_t parent;
    unsigned machine, word_class;
    bool has_interpreter;
};

struct resolver {
    struct linked_object *objects;
    size_t count;
    struct buffer cache;
    struct buffer known_names; /* Each ends with a NUL. */
};

static void release_object(struct linked_object *object)
{
    free(object->path);
    free(object->origin);
    free(object->rpath);
    free(object->runpath);
    free(object->soname);
    buffer_release(&object->needed);
    *object = (struct linked_object){0};
}

/* Through the program headers, which are all that the loader needs. */
static Elf_Data *data_at(Elf *elf, uint64_t address, uint64_t size)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
            return elf_getdata_rawchunk(
                elf, (int64_t)(segment.p_offset + (address - segment.p_vaddr)), size, ELF_T_BYTE);
    }
    return NULL;
}

static uint64_t dynamic_value(Elf_Data *dynamic, int64_t tag)
{
    GElf_Dyn row;
    for (int i = 0; gelf_getdyn(dynamic, i, &row) && row.d_tag != DT_NULL; i++) {
        if (row.d_tag == tag)
            return row.d_un.d_val;
    }
    return 0;
}

static void read_dynamic(struct linked_object *object, Elf *elf, const GElf_Phdr *segment)
{
    Elf_Data *dynamic =
        elf_getdata_rawchunk(elf, (int64_t)segment->p_offset, segment->p_filesz, ELF_T_DYN);
    Elf_Data *strings =
        data_at(elf, dynamic_value(dynamic, DT_STRTAB), dynamic_value(dynamic, DT_STRSZ));
    GElf_Dyn row;
    for (int i = 0; strings && i < MAX_NEEDED && gelf_getdyn(dynamic, i, &row) && row.d_tag; i++) {
        if (row.d_un.d_val >= strings->d_size)
            continue;
        const char *text = (const char *)strings->d_buf + row.d_un.d_val;
        size_t limit = strings->d_size - row.d_un.d_val;
        char **field = row.d_tag == DT_RPATH     ? &object->rpath
                       : row.d_tag == DT_RUNPATH ? &object->runpath
                       : row.d_tag == DT_SONAME  ? &object->soname
                                                 : NULL;
        if (field && !*field)
            *field = strndup(text, limit);
        if (row.d_tag == DT_NEEDED) {
            buffer_add(&object->needed,
                       view_of(text, strnlen(text, limit < PATH_MAX ? limit : PATH_MAX)));
            buffer_add(&object->needed, view_of("", 1));
        }
    }
}

static bool read_object(struct linked_object *object, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    int fd = file_open(path, O_RDONLY | O_NONBLOCK);
    Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ, NULL);
    GElf_Ehdr header;
    bool is_elf = elf && gelf_getehdr(elf, &header);
    if (is_elf) {
        object->path = strdup(path);
        object->machine = header.e_machine;
        object->word_class = header.e_ident[EI_CLASS];
    }
    GElf_Phdr segment, dynamic = {0};
    for (int i = 0; is_elf && gelf_getphdr(elf, i, &segment); i++) {
        object->has_interpreter |= segment.p_type == PT_INTERP;
        if (segment.p_type == PT_DYNAMIC)
            dynamic = segment;
    }
    if (dynamic.p_filesz)
        read_dynamic(object, elf, &dynamic);
    elf_end(elf);
    file_close(fd);
    return is_elf && object->path;
}

/* The loader passes over a file for another machine. */
static bool try_file(const struct resolver *resolver, const char *path, struct linked_object *found)
{
    if (read_object(found, path) && found->machine == resolver->objects->machine &&
        found->word_class == resolver->objects->word_class)
        return true;
    release_object(found);
    return false;
}

static void add_expanded(struct buffer *out, struct view text, const char *origin)
{
    struct cursor cursor = {.rest = text};
    while (cursor.rest.size) {
        size_t token = view_starts_with(cursor.rest, view_of_string("$ORIGIN"))     ? 7
                       : view_starts_with(cursor.rest, view_of_string("${ORIGIN}")) ? 9
                                                                                    : 0;
        struct view taken = cursor_take(&cursor, token ? token : 1);
        buffer_add(out, token ? view_of_string(origin) : taken);
    }
}

static bool try_folders(const struct resolver *resolver, const char *folders, const char *origin,
                        const char *name, struct linked_object *found)
{
    struct view rest = view_of_string(folders), folder;
    struct buffer path = {0};
    bool is_found = false;
    while (!is_found && text_next_field(&rest, ':', &folder)) {
        buffer_truncate(&path, 0);
        add_expanded(&path, folder.size ? folder : view_of_string("."), origin);
        char *real = realpath(buffer_string(&path), NULL);
        buffer_truncate(&path, 0);
        buffer_printf(&path, "%s/%s", real ? real : "", name);
        is_found = real && try_file(resolver, buffer_string(&path), found);
        free(real);
    }
    buffer_release(&path);
    return is_found;
}

/* A row is flags, then the offsets of a name and of its path. The buffer ends with a NUL. */
static bool try_cache(const struct resolver *resolver, const char *name,
                      struct linked_object *found)
{
    struct view cache = buffer_view(&resolver->cache);
    const uint8_t *start =
        cache.size ? memmem(cache.data, cache.size, CACHE_MAGIC, strlen(CACHE_MAGIC)) : NULL;
    if (!start)
        return false;
    cache = view_of(start, cache.size - (size_t)(start - cache.data));
    uint64_t end =
        CACHE_HEADER_BYTES + view_integer(cache, strlen(CACHE_MAGIC), 4) * CACHE_ROW_BYTES;
    for (uint64_t row = CACHE_HEADER_BYTES; row < end && row < cache.size; row += CACHE_ROW_BYTES) {
        uint64_t key = view_integer(cache, row + 4, 4), value = view_integer(cache, row + 8, 4);
        if (key < cache.size && value < cache.size &&
            strcmp((const char *)start + key, name) == 0 &&
            try_file(resolver, (const char *)start + value, found))
            return true;
    }
    return false;
}

static bool resolve(const struct resolver *resolver, size_t user_index, const char *name,
                    struct linked_object *found)
{
    const struct linked_object *user = &resolver->objects[user_index];
    if (strchr(name, '/')) {
        struct buffer path = {0};
        add_expanded(&path, view_of_string(name), user->origin);
        bool is_found = try_file(resolver, buffer_string(&path), found);
        buffer_release(&path);
        return is_found;
    }
    for (size_t i = user_index; !user->runpath && i != NO_PARENT; i = resolver->objects[i].parent) {
        const struct linked_object *link = &resolver->objects[i];
        if (!link->runpath && try_folders(resolver, link->rpath, link->origin, name, found))
            return true;
    }
    return try_folders(resolver, getenv("LD_LIBRARY_PATH"), resolver->objects->origin, name,
                       found) ||
           try_folders(resolver, user->runpath, user->origin, name, found) ||
           try_cache(resolver, name, found) ||
           try_folders(resolver, "/lib64:/usr/lib64:/lib:/usr/lib", "", name, found);
}

/* False if the loader would know the name already. */
static bool learn_name(struct resolver *resolver, const char *name)
{
    struct buffer *names = &resolver->known_names;
    for (size_t at = 0; at < names->size; at += strlen(buffer_string(names) + at) + 1) {
        if (strcmp(buffer_string(names) + at, name) == 0)
            return false;
    }
    buffer_add(names, view_of(name, strlen(name) + 1));
    return true;
}

/* Takes over *object. A program's $ORIGIN is that of the real file, a library's that of its name.
 */
static void add_object(struct resolver *resolver, struct linked_object *object, size_t parent)
{
    object->parent = parent;
    object->origin = parent == NO_PARENT ? realpath(object->path, NULL) : strdup(object->path);
    char *folder_end = object->origin ? strrchr(object->origin, '/') : NULL;
    if (folder_end)
        *folder_end = 0;
    if (object->soname)
        learn_name(resolver, object->soname);
    struct linked_object *added =
        resolver->count < MAX_OBJECTS ? ARRAY_PUSH(resolver->objects, resolver->count) : NULL;
    if (added)
        *added = *object;
    else
        release_object(object);
}

static void scan_needed(struct scanner *scanner, struct resolver *resolver, size_t user)
{
    const struct scan_visitor *visitor = scanner->visitor;
    struct view needed = buffer_view(&resolver->objects[user].needed), field;
    while (text_next_field(&needed, 0, &field)) {
        const char *name = (const char *)field.data;
        struct linked_object found = {0};
        if (!learn_name(resolver, name))
            continue;
        if (resolve(resolver, user, name, &found)) {
            scanner_path(scanner, found.path, 0);
            add_object(resolver, &found, user);
        } else if (visitor->missing) {
            visitor->missing(visitor->context, resolver->objects[user].path, name);
        }
    }
}

void dependencies_scan(struct scanner *scanner, const char *path, bool of_library_too)
{
    struct resolver resolver = {0};
    struct linked_object root = {0};
    elf_version(EV_CURRENT);
    if (!read_object(&root, path) || !(root.has_interpreter || of_library_too)) {
        release_object(&root);
        return;
    }
    add_object(&resolver, &root, NO_PARENT);
    learn_name(&resolver, "libcuda.so.1"); /* The driver is not the program's code. */
    file_read("/etc/ld.so.cache", CACHE_MAX_BYTES, &resolver.cache);
    for (size_t i = 0; i < resolver.count; i++)
        scan_needed(scanner, &resolver, i);
    while (resolver.count)
        release_object(&resolver.objects[--resolver.count]);
    free(resolver.objects);
    buffer_release(&resolver.cache);
    buffer_release(&resolver.known_names);
}
