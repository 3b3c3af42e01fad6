#include "shim/core/owner.h"

#include <stdatomic.h>
#include <stdlib.h>

static const struct owner *_Atomic owners;

/* The loader's name is the one that users know, unless it leans on the working folder or winds. */
static char *find_path(const char *name)
{
    bool is_plain = *name == '/' && !strstr(name, "/.");
    char *path = is_plain ? NULL : realpath(*name ? name : "/proc/self/exe", NULL);
    return path ? path : strdup(name);
}

static const struct owner *add(const struct object *object, const struct build_id *id)
{
    struct owner *owner = malloc(sizeof(*owner));
    char *name = strdup(object->name);
    char *path = find_path(object->name);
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
