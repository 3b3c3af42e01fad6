#include "shim/real/link_library.h"

#include "common/base/text.h"
#include "common/host/library.h"
#include "common/host/loader.h"

#include <stdio.h>
#include <stdlib.h>

static struct link_library *_Atomic libraries;

/* Early versions of nvJitLink 12 have no plain names. */
static void *find(void *handle, const char *name, const char *suffix)
{
    char symbol[64];
    if (!name)
        return NULL;
    snprintf(symbol, sizeof(symbol), "%s%s", name, suffix);
    void *found = library_symbol(handle, symbol);
    snprintf(symbol, sizeof(symbol), "__%s%s_12_0", name, suffix);
    return found ? found : library_symbol(handle, symbol);
}

static struct view dynamic_names(const struct object *object)
{
    return view_of(object_dynamic_address(object, DT_STRTAB),
                   object_dynamic_value(object, DT_STRSZ));
}

static bool has_unknown_function(const struct link_api *api, const struct object *object)
{
    struct view rest = dynamic_names(object);
    for (struct view name; text_next_field(&rest, '\0', &name);) {
        const char *text = (const char *)name.data;
        if (strncmp(text + strspn(text, "_"), api->prefix, strlen(api->prefix)) != 0)
            continue;
        char word[80];
        snprintf(word, sizeof(word), " %s ", text);
        if (!strstr(api->known_names, word))
            return true;
    }
    return false;
}

static void name_library(struct link_library *library, const struct link_api *api, void *handle)
{
    int (*version)(unsigned *, unsigned *) = find(handle, api->version, "");
    unsigned major = 0;
    unsigned minor = 0;
    if (version && version(&major, &minor) == 0)
        snprintf(library->name, sizeof(library->name), "%s %u.%u", api->title, major, minor);
    else
        snprintf(library->name, sizeof(library->name), "%s", api->title);
}

static bool bind(struct link_library *library, const struct link_api *api, const void *function)
{
    struct object object;
    void *handle = library_pin(function);
    if (!handle || !library_object(handle, &object))
        return false;
    library->object = object;
    library->id = build_id_of_loaded(&object);
    library->add_data = find(handle, api->add_data, "");
    for (size_t i = 0; i < OUTPUT_COUNT; i++)
        library->getters[i] = (struct link_getter){find(handle, api->getters[i], "Size"),
                                                   find(handle, api->getters[i], "")};
    library->has_unseen_calls = has_unknown_function(api, &object);
    name_library(library, api, handle);
    /* Check the file's name: an interposer's build-id would not identify the library behind it. */
    return *library->id.text && strcasestr(basename(object.name), api->prefix) &&
           library->getters[OUTPUT_INFO_LOG].size && (library->add_data || !api->add_data);
}

static struct link_library *known_among(struct link_library *library, const void *function)
{
    uintptr_t address = (uintptr_t)function;
    while (library && (address < library->object.start || address >= library->object.end))
        library = library->next;
    return library;
}

/* Takes no lock, since it enters the dynamic loader. If threads race, the first result is kept. */
struct link_library *link_library_of(const struct link_api *api, const void *function)
{
    struct link_library *known = known_among(libraries, function);
    if (known || !loader_wait())
        return known;
    struct link_library *library = calloc(1, sizeof(*library));
    if (library && bind(library, api, function)) {
        library->next = libraries;
        while (!(known = known_among(library->next, function)))
            if (atomic_compare_exchange_weak(&libraries, &library->next, library))
                return library;
    }
    free(library);
    return known;
}
