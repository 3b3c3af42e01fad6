#include "shim/engine/owner.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

static const struct owner *_Atomic owners;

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

/* The loader's name is the one that users know, unless it is relative or contains "/.". */
static char *find_path(const struct object *object, const struct build_id *id)
{
    const char *name = object->name;
    if (*name == '/' && !strstr(name, "/."))
        return strdup(name);
    char *path = resolve(name, id);
    struct mapped_file file;
    if (!path && mapped_file_at(object->start, &file))
        path = file.path;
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
