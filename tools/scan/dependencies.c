/* The libraries that the loader would map for a program, found in the order of ld.so(8). */
#include "common/base/array.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "tools/scan/image_root.h"
#include "tools/scan/scanner.h"

#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <stdio.h>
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

/* What $LIB stands for depends on the distribution, so each is tried. So are all the builds for
 * newer processors, since the program may run on any. */
static const char *const lib_folders[] = {"lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu", "lib64",
                                          "lib"};
static const char *const processor_folders[] = {
    "/glibc-hwcaps/x86-64-v4", "/glibc-hwcaps/x86-64-v3", "/glibc-hwcaps/x86-64-v2", ""};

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
    struct intern known_names;
    char *root; /* Of the unpacked image that the program lies in; else empty. */
    struct scanner *scanner;
    scan_path_function *scan_path;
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

/* Finds data by its address. It uses the program headers, since a loadable file may lack sections.
 */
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
    char *resolved = image_root_resolve(path, NULL);
    bool is_file = stat(resolved, &status) == 0 && S_ISREG(status.st_mode);
    int fd = is_file ? file_open(resolved, O_RDONLY | O_NONBLOCK) : -1;
    free(resolved);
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
    return is_elf;
}

/* Scans the file if the loader could take it, and keeps the first such in *found. The loader passes
 * over a file for another machine. */
static bool try_file(const struct resolver *resolver, const char *path, struct linked_object *found)
{
    struct linked_object object = {0};
    bool suits = read_object(&object, path) && object.machine == resolver->objects->machine &&
                 object.word_class == resolver->objects->word_class;
    if (suits)
        resolver->scan_path(resolver->scanner, path);
    if (suits && !found->path)
        *found = object;
    else
        release_object(&object);
    return suits;
}

/* Takes "$NAME" or "${NAME}" off the text, if it starts so. */
static bool take_token(struct cursor *text, const char *name)
{
    char plain[16], braced[16];
    snprintf(plain, sizeof(plain), "$%s", name);
    snprintf(braced, sizeof(braced), "${%s}", name);
    const char *token = view_starts_with(text->rest, view_of_string(plain)) ? plain : braced;
    return view_starts_with(text->rest, view_of_string(token)) &&
           cursor_take(text, strlen(token)).size;
}

static void add_expanded(struct buffer *out, const struct resolver *resolver, struct view text,
                         const char *origin, const char *lib)
{
    if (view_starts_with(text, view_of_string("/")))
        buffer_add_string(out, resolver->root);
    for (struct cursor cursor = {.rest = text}; cursor.rest.size;) {
        if (take_token(&cursor, "ORIGIN"))
            buffer_add_string(out, origin);
        else if (take_token(&cursor, "LIB"))
            buffer_add_string(out, lib);
        else if (take_token(&cursor, "PLATFORM"))
            buffer_add_string(out, resolver->objects->machine == EM_AARCH64 ? "aarch64" : "x86_64");
        else
            buffer_add(out, cursor_take(&cursor, 1));
    }
}

static bool try_folder(const struct resolver *resolver, const char *folder, const char *name,
                       struct linked_object *found)
{
    char *real = image_root_resolve(folder, NULL);
    struct buffer path = {0};
    for (size_t i = 0; *real && i < ARRAY_COUNT(processor_folders); i++) {
        buffer_truncate(&path, 0);
        buffer_printf(&path, "%s%s/%s", real, processor_folders[i], name);
        try_file(resolver, buffer_string(&path), found);
    }
    buffer_release(&path);
    free(real);
    return found->path != NULL;
}

static bool try_folders(const struct resolver *resolver, const char *folders, const char *origin,
                        const char *name, struct linked_object *found)
{
    struct view rest = view_of_string(folders), folder;
    struct buffer path = {0};
    while (!found->path && text_next_field(&rest, ':', &folder)) {
        size_t tries = view_contains(folder, view_of_string("LIB")) ? ARRAY_COUNT(lib_folders) : 1;
        for (size_t i = 0; !found->path && i < tries; i++) {
            buffer_truncate(&path, 0);
            add_expanded(&path, resolver, folder.size ? folder : view_of_string("."), origin,
                         lib_folders[i]);
            try_folder(resolver, buffer_string(&path), name, found);
        }
    }
    buffer_release(&path);
    return found->path != NULL;
}

/* Unlike a path in a file, this variable may also separate its folders by semicolons. */
static bool try_library_path(const struct resolver *resolver, const char *name,
                             struct linked_object *found)
{
    const char *variable = getenv("LD_LIBRARY_PATH");
    char *folders = strdup(variable ? variable : "");
    for (char *at = folders; (at = strchr(at, ';'));)
        *at = ':';
    bool is_found = try_folders(resolver, folders, resolver->objects->origin, name, found);
    free(folders);
    return is_found;
}

static bool try_path(const struct resolver *resolver, const char *text, const char *origin,
                     struct linked_object *found)
{
    struct buffer path = {0};
    add_expanded(&path, resolver, view_of_string(text), origin, "lib");
    bool suits = try_file(resolver, buffer_string(&path), found);
    buffer_release(&path);
    return suits;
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
            try_path(resolver, (const char *)start + value, "", found) &&
            !strstr((const char *)start + value, "/glibc-hwcaps/"))
            break;
    }
    return found->path != NULL;
}

static bool resolve(const struct resolver *resolver, size_t user_index, const char *name,
                    struct linked_object *found)
{
    const struct linked_object *user = &resolver->objects[user_index];
    if (strchr(name, '/'))
        return try_path(resolver, name, user->origin, found);
    for (size_t i = user_index; !user->runpath && i != NO_PARENT; i = resolver->objects[i].parent) {
        const struct linked_object *link = &resolver->objects[i];
        if (!link->runpath && try_folders(resolver, link->rpath, link->origin, name, found))
            return true;
    }
    return try_library_path(resolver, name, found) ||
           try_folders(resolver, user->runpath, user->origin, name, found) ||
           try_cache(resolver, name, found) ||
           try_folders(resolver, "/$LIB:/usr/$LIB", "", name, found);
}

/* False if the name was seen before: the loader looks for each name once. */
static bool learn_name(struct resolver *resolver, const char *name)
{
    size_t known = resolver->known_names.count;
    return intern_add(&resolver->known_names, view_of_string(name)) > known;
}

/* Takes over *object. A program's $ORIGIN has symbolic links resolved; a library's has not. */
static void add_object(struct resolver *resolver, struct linked_object *object, size_t parent)
{
    object->parent = parent;
    object->origin =
        parent == NO_PARENT ? image_root_resolve(object->path, NULL) : strdup(object->path);
    char *folder_end = strrchr(object->origin, '/');
    if (folder_end)
        *folder_end = 0;
    if (object->soname)
        learn_name(resolver, object->soname);
    if (resolver->count < MAX_OBJECTS)
        *ARRAY_PUSH(resolver->objects, resolver->count) = *object;
    else
        release_object(object);
}

static void scan_needed(struct resolver *resolver, size_t user)
{
    const struct scan_visitor *visitor = resolver->scanner->visitor;
    struct view needed = buffer_view(&resolver->objects[user].needed), field;
    while (text_next_field(&needed, 0, &field)) {
        const char *name = (const char *)field.data;
        struct linked_object found = {0};
        if (!learn_name(resolver, name))
            continue;
        if (resolve(resolver, user, name, &found)) {
            add_object(resolver, &found, user);
        } else if (visitor->missing) {
            visitor->missing(visitor->context, resolver->objects[user].path, name);
        }
    }
}

static void read_cache(struct resolver *resolver)
{
    struct buffer path = {0};
    buffer_printf(&path, "%s/etc/ld.so.cache", resolver->root);
    char *resolved = image_root_resolve(buffer_string(&path), NULL);
    file_read(resolved, CACHE_MAX_BYTES, &resolver->cache);
    free(resolved);
    buffer_release(&path);
}

void dependencies_scan(struct scanner *scanner, const char *path, bool of_library_too,
                       scan_path_function *scan_path)
{
    struct resolver resolver = {.scanner = scanner, .scan_path = scan_path};
    struct linked_object root = {0};
    elf_version(EV_CURRENT);
    if (!read_object(&root, path) || !(root.has_interpreter || of_library_too)) {
        release_object(&root);
        return;
    }
    add_object(&resolver, &root, NO_PARENT);
    learn_name(&resolver, "libcuda.so.1"); /* The driver is not the program's code. */
    resolver.root = image_root_of(resolver.objects->origin);
    read_cache(&resolver);
    for (size_t i = 0; i < resolver.count; i++)
        scan_needed(&resolver, i);
    while (resolver.count)
        release_object(&resolver.objects[--resolver.count]);
    free(resolver.objects);
    free(resolver.root);
    buffer_release(&resolver.cache);
    intern_release(&resolver.known_names);
}
