#include "shim/hooks/scope.h"

#include "common/base/buffer.h"
#include "common/base/library.h"
#include "common/base/text.h"
#include "shim/hooks/dlsym.h"

#include <dlfcn.h>

bool scope_is_ours(const struct object *object)
{
    return object_segment(object, PT_LOAD, (const void *)scope_is_ours) != NULL;
}

static void *find(void *handle, const char *symbol, const char *version)
{
    void *found = version ? dlvsym(handle, symbol, version) : dlsym_of_libc()(handle, symbol);
    struct object object;
    if (!found)
        dlerror();
    return found && object_find(found, &object) && scope_is_ours(&object) ? NULL : found;
}

void *scope_find_after_us(const char *symbol, const char *version)
{
    /* Another interposer need not give its definition a version, and dlvsym passes over those. */
    void *first = find(RTLD_NEXT, symbol, NULL);
    struct object object;
    if (!version ||
        (first && object_find(first, &object) && !object_dynamic_value(&object, DT_VERDEF)))
        return first;
    return find(RTLD_NEXT, symbol, version);
}

static void *find_and_close(void *handle, const char *symbol, const char *version)
{
    if (!handle)
        return NULL;
    void *found = find(handle, symbol, version);
    dlclose(handle);
    return found;
}

void *scope_find_in(const struct object *object, const char *symbol, const char *version)
{
    return find_and_close(object_open(object), symbol, version);
}

static int add_name(struct dl_phdr_info *info, size_t size, void *names)
{
    (void)size;
    buffer_add(names, view_of(info->dlpi_name, strlen(info->dlpi_name) + 1));
    return 0;
}

void *scope_find_anywhere(const char *symbol, const char *version)
{
    /* The loader must not be entered from within its own iteration. */
    struct buffer names = {0};
    object_walk(add_name, &names);
    void *found = NULL;
    struct view rest = buffer_view(&names);
    for (struct view name; !found && text_next_field(&rest, '\0', &name);)
        if (name.size)
            found =
                find_and_close(library_open((const char *)name.data, RTLD_NOLOAD), symbol, version);
    buffer_release(&names);
    return found;
}

/* Objects before us were loaded as the process started, so their list does not change. */
void *scope_find_after(const struct object *caller, const char *symbol)
{
    const struct link_map *map = _r_debug.r_map;
    bool past_caller = false;
    for (struct object object; map && object_find(map->l_ld, &object); map = map->l_next) {
        if (scope_is_ours(&object))
            return past_caller ? find(RTLD_NEXT, symbol, NULL) : NULL;
        void *found = past_caller ? scope_find_in(&object, symbol, NULL) : NULL;
        if (found && object_segment(&object, PT_LOAD, found))
            return found;
        past_caller = past_caller || object.start == caller->start;
    }
    return NULL;
}
