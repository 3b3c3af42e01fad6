#include "shim/hooks/scope.h"

#include "common/base/buffer.h"
#include "common/base/text.h"
#include "common/host/library.h"
#include "shim/hooks/libc_dlsym.h"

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
    library_close(handle);
    return found;
}

void *scope_find_in(const struct object *object, const char *symbol, const char *version)
{
    return find_and_close(library_reopen(object->name), symbol, version);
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
            found = find_and_close(library_reopen((const char *)name.data), symbol, version);
    buffer_release(&names);
    return found;
}

struct table_search {
    const char *symbol, *version;
    bool is_behind_us;
    void *first;
    size_t count;
};

/* The names of a library's symbol versions are in its string table. */
static bool may_have_version(const struct object *object, const char *version)
{
    return !version || !object_dynamic_value(object, DT_VERDEF) ||
           memmem(object_dynamic_address(object, DT_STRTAB), object_dynamic_value(object, DT_STRSZ),
                  version, strlen(version) + 1);
}

static int search_tables(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct table_search *search = context;
    struct object object = object_of(info);
    void *found = search->is_behind_us ? object_function(&object, search->symbol) : NULL;
    if (found && may_have_version(&object, search->version) && search->count++ == 0)
        search->first = found;
    search->is_behind_us = search->is_behind_us || scope_is_ours(&object);
    return 0;
}

void *scope_find_by_tables(const char *symbol, const char *version, size_t *count)
{
    struct table_search search = {.symbol = symbol, .version = version};
    object_walk(search_tables, &search);
    *count = search.count;
    return search.first;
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
