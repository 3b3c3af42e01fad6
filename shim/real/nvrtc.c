#include "shim/real/nvrtc.h"

#include "common/base/array.h"
#include "common/base/buffer.h"
#include "common/host/library.h"
#include "common/host/loader.h"
#include "shim/watch/got.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define SYMBOL(name, member)                         \
    {                                                \
        name, offsetof(struct nvrtc_library, member) \
    }
#define GETTERS(name, output) \
    SYMBOL(name "Size", outputs[output].get_size), SYMBOL(name, outputs[output].get)

static const struct library_symbol symbols[] = {
    SYMBOL("nvrtcVersion", version),
    SYMBOL("nvrtcCompileProgram", compile),
    SYMBOL("nvrtcGetLoweredName", get_lowered_name),
    GETTERS("nvrtcGetPTX", NVRTC_OUTPUT_PTX),
    GETTERS("nvrtcGetCUBIN", NVRTC_OUTPUT_CUBIN),
    GETTERS("nvrtcGetLTOIR", NVRTC_OUTPUT_LTO_IR),
    GETTERS("nvrtcGetOptiXIR", NVRTC_OUTPUT_OPTIX_IR),
    GETTERS("nvrtcGetProgramLog", NVRTC_OUTPUT_LOG),
};

static struct nvrtc_library *_Atomic libraries;

static bool bind(struct nvrtc_library *library, const void *function)
{
    library->handle = library_pin(function);
    if (!library->handle || !object_find(function, &library->object))
        return false;
    library_bind(library->handle, symbols, ARRAY_COUNT(symbols), library);
    int major = 0;
    int minor = 0;
    if (!library->version || library->version(&major, &minor) != NVRTC_SUCCESS)
        return false;
    snprintf(library->name, sizeof(library->name), "nvrtc %d.%d", major, minor);
    snprintf(library->builtins_name, sizeof(library->builtins_name), "libnvrtc-builtins%s.so.%d.%d",
             strstr(basename(library->object.name), ".alt.") ? ".alt" : "", major, minor);
    library->resolves_paths = major > 13 || (major == 13 && minor >= 1);
    return true;
}

/* No lock, since binding enters the loader. Racing threads may each add the same library. */
struct nvrtc_library *nvrtc_library_of(const void *function)
{
    for (struct nvrtc_library *known = libraries; known; known = known->next)
        if (object_segment(&known->object, PT_LOAD, function))
            return known;
    struct nvrtc_library *library = calloc(1, sizeof(*library));
    if (!library || !bind(library, function)) {
        free(library);
        return NULL;
    }
    library->next = libraries;
    while (!atomic_compare_exchange_weak(&libraries, &library->next, library))
        continue;
    return library;
}

/* As in dlopen, a loaded library of that name comes before any file. What we load stays loaded. */
static struct build_id identify_builtins(const struct nvrtc_library *library, bool must_load)
{
    struct build_id id = {0};
    struct buffer path = {0};
    void *handle = library_open(library->builtins_name, RTLD_NOLOAD);
    bool has_path = !handle && library_search(library->handle, library->builtins_name, &path);
    if (has_path && !must_load)
        id = build_id_of_file(buffer_string(&path));
    else if (!handle)
        handle = library_open(has_path ? buffer_string(&path) : library->builtins_name, 0);
    buffer_release(&path);
    struct object object;
    return handle && library_object(handle, &object) ? build_id_of_loaded(&object) : id;
}

const struct nvrtc_identity *nvrtc_library_identify(struct nvrtc_library *library)
{
    /* If nvrtcVersion lies in another object, this one is an interposer, and cannot be traced. */
    if (library->identity ||
        !object_segment(&library->object, PT_LOAD, (const void *)library->version) ||
        !loader_wait())
        return library->identity;
    struct nvrtc_identity *identity = malloc(sizeof(*identity));
    if (!identity)
        return NULL;
    identity->compiler = build_id_of_loaded(&library->object);
    identity->builtins = identify_builtins(library, false);
    const struct nvrtc_identity *none = NULL;
    if (!*identity->compiler.text || !*identity->builtins.text ||
        !atomic_compare_exchange_strong(&library->identity, &none, identity))
        free(identity);
    return library->identity;
}

bool nvrtc_library_hold_builtins(struct nvrtc_library *library)
{
    if (!library->holds_builtins && loader_wait() &&
        strcmp(identify_builtins(library, true).text, library->identity->builtins.text) == 0)
        library->holds_builtins = true;
    return library->holds_builtins;
}

struct import_search {
    bool (*is_sought)(const char *symbol);
    bool found;
};

static void *check_import(const char *symbol, void *context)
{
    struct import_search *search = context;
    search->found = search->found || search->is_sought(symbol);
    return NULL;
}

static bool needs_nvrtc(const struct object *object, const ElfW(Dyn) * dynamic)
{
    const char *names = object_dynamic_address(object, DT_STRTAB);
    for (; names && dynamic->d_tag != DT_NULL; dynamic++)
        if (dynamic->d_tag == DT_NEEDED && strstr(names + dynamic->d_un.d_val, "libnvrtc"))
            return true;
    return false;
}

static int search_object(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct object object = {.base = info->dlpi_addr,
                            .start = info->dlpi_addr,
                            .headers = info->dlpi_phdr,
                            .header_count = info->dlpi_phnum};
    for (size_t i = 0; i < object.header_count; i++)
        if (object.headers[i].p_type == PT_DYNAMIC &&
            needs_nvrtc(&object, object_memory(&object, object.headers[i].p_vaddr)))
            got_redirect(&object, check_import, context);
    return 0;
}

bool nvrtc_users_import(bool (*is_sought)(const char *symbol))
{
    static _Atomic uint64_t remembered; /* The count of loads, doubled, plus the answer. */
    uint64_t loads = object_load_count();
    uint64_t last = remembered;
    if (last / 2 == loads)
        return last % 2;
    struct import_search search = {is_sought, false};
    object_walk(search_object, &search);
    remembered = loads * 2 + search.found;
    return search.found;
}
