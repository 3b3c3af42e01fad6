#include "shim/core/owner.h"

#include "common/base/file.h"
#include "common/base/text.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/auxv.h>

enum {
    MAX_MAPS_BYTES = 64 << 20
};

static const struct owner *_Atomic owners;

/* Of a line of /proc/self/maps. NULL when no file backs it. */
static char *copy_mapped_path(struct view line)
{
    static const char deleted[] = " (deleted)";
    const char *start = memchr(line.data, '/', line.size);
    if (!start)
        return NULL;
    size_t length = line.size - (size_t)(start - (const char *)line.data);
    size_t suffix = strlen(deleted);
    bool is_deleted = length > suffix && memcmp(start + length - suffix, deleted, suffix) == 0;
    return strndup(start, is_deleted ? length - suffix : length);
}

/* The kernel's name for the file. Slow in a process with many mappings. */
static char *find_mapped_path(uintptr_t address)
{
    struct buffer maps = {0};
    file_read("/proc/self/maps", MAX_MAPS_BYTES, &maps);
    char *path = NULL;
    struct view rest = buffer_view(&maps);
    for (struct view line; !path && text_next_field(&rest, '\n', &line);) {
        char *dash = NULL;
        uintptr_t start = strtoul((const char *)line.data, &dash, 16);
        if (*dash == '-' && address >= start && address < strtoul(dash + 1, NULL, 16))
            path = copy_mapped_path(line);
    }
    buffer_release(&maps);
    return path;
}

/* NULL where the name may lead elsewhere: the working folder can have changed, and AT_BASE is 0
 * when the loader itself was run as the program. */
static char *resolve(const char *name, const struct build_id *id)
{
    if (!*name)
        return getauxval(AT_BASE) ? realpath("/proc/self/exe", NULL) : NULL;
    if (*name != '/' && strcmp(build_id_of_file(name).text, id->text) != 0)
        return NULL;
    return realpath(name, NULL);
}

/* The loader's name is the one that users know, unless it leans on the working folder or winds. */
static char *find_path(const struct object *object, const struct build_id *id)
{
    const char *name = object->name;
    if (*name == '/' && !strstr(name, "/."))
        return strdup(name);
    char *path = resolve(name, id);
    if (!path)
        path = find_mapped_path(object->start);
    return path ? path : strdup(name);
}

static const struct owner *add(const struct object *object, const struct build_id *id)
{
    struct owner *owner = malloc(sizeof(*owner));
    char *name = strdup(object->name);
    char *path = find_path(object, id);
    if (!owner || !name || !path) {
        free(owner);
        free(name);
        free(path);
        return NULL;
    }
    *owner = (struct owner){owners, name, path, object->base, *id};
    while (!atomic_compare_exchange_weak(&owners, &owner->next, owner))
        continue;
    return owner;
}

const struct owner *owner_of(const void *address)
{
    struct object object;
    if (!object_find(address, &object))
        return NULL;
    struct build_id id = build_id_of_object(&object);
    for (const struct owner *owner = owners; owner; owner = owner->next)
        if (owner->base == object.base && strcmp(owner->loader_name, object.name) == 0 &&
            strcmp(owner->id.text, id.text) == 0)
            return owner;
    return add(&object, &id);
}
