#include "common/host/library.h"

#include "common/base/array.h"
#include "common/host/fork.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

static void *without_error(void *result)
{
    if (!result)
        dlerror();
    return result;
}

void *library_open(const char *name, int flags)
{
    fork_hold();
    void *handle = without_error(dlopen(name, RTLD_LAZY | RTLD_LOCAL | flags));
    fork_allow();
    return handle;
}

void *library_reopen(const char *name)
{
    return library_open(*name ? name : NULL, RTLD_NOLOAD);
}

void library_close(void *handle)
{
    fork_hold();
    dlclose(handle);
    fork_allow();
}

void *library_pin(const void *address)
{
    struct object object;
    return object_find(address, &object) ? library_reopen(object.name) : NULL;
}

bool library_object(void *handle, struct object *object)
{
    struct link_map *map = NULL;
    return dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0 && object_find(map->l_ld, object);
}

void *library_symbol(void *handle, const char *name)
{
    return without_error(dlsym(handle, name));
}

bool library_bind(void *handle, const struct library_symbol *symbols, size_t count, void *functions)
{
    bool complete = true;
    for (size_t i = 0; i < count; i++) {
        void *address = library_symbol(handle, symbols[i].name);
        memcpy((char *)functions + symbols[i].offset, &address, sizeof(address));
        complete = complete && address;
    }
    return complete;
}

/* The folders in which the library's own dlopen looks, or NULL. The caller frees them. */
static Dl_serinfo *search_path_of(void *handle)
{
    Dl_serinfo sizes;
    Dl_serinfo *path = dlinfo(handle, RTLD_DI_SERINFOSIZE, &sizes) ? NULL : malloc(sizes.dls_size);
    if (!path)
        return NULL;
    path->dls_size = sizes.dls_size;
    path->dls_cnt = sizes.dls_cnt;
    if (dlinfo(handle, RTLD_DI_SERINFO, path) == 0)
        return path;
    free(path);
    return NULL;
}

/* The loader consults ld.so.cache before these folders, so a file in one may not be its choice. */
static bool is_system_folder(const char *folder)
{
    static const char *const folders[] = {"/lib", "/lib64", "/lib/x86_64-linux-gnu",
                                          "/lib/aarch64-linux-gnu"};
    if (strncmp(folder, "/usr", strlen("/usr")) == 0)
        folder += strlen("/usr");
    for (size_t i = 0; i < ARRAY_COUNT(folders); i++)
        if (strcmp(folder, folders[i]) == 0)
            return true;
    return false;
}

bool library_search(void *handle, const char *name, struct buffer *path)
{
    Dl_serinfo *folders = search_path_of(handle);
    const Dl_serpath *each = folders ? folders->dls_serpath : NULL;
    bool found = false;
    for (unsigned i = 0; folders && i < folders->dls_cnt; i++) {
        buffer_truncate(path, 0);
        buffer_printf(path, "%s/%s", each[i].dls_name, name);
        if (!path->failed && access(buffer_string(path), R_OK) == 0) {
            found = !is_system_folder(each[i].dls_name);
            break;
        }
    }
    free(folders);
    return found;
}
