#include "shim/real/nvrtc.h"

#include "common/base/array.h"
#include "common/base/buffer.h"
#include "common/base/library.h"
#include "shim/real/got.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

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

/* The loader consults its cache before these, which a search path does not show. */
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

/* Where the library's own dlopen would find its builtins. False if only the loader can tell. */
static bool find_builtins(const struct nvrtc_library *library, struct buffer *path)
{
    Dl_serinfo *folders = search_path_of(library->handle);
    const Dl_serpath *each = folders ? folders->dls_serpath : NULL;
    bool found = false;
    for (unsigned i = 0; folders && i < folders->dls_cnt; i++) {
        buffer_truncate(path, 0);
        buffer_printf(path, "%s/%s", each[i].dls_name, library->builtins_name);
        if (!path->failed && access(buffer_string(path), R_OK) == 0) {
            found = !is_system_folder(each[i].dls_name);
            break;
        }
    }
    free(folders);
    return found;
}

/* In the wheel of NVRTC 12.1, the program headers no longer lead to the build-id. */
static struct build_id identify_object(const struct object *object)
{
    struct build_id id = build_id_of_object(object);
    return *id.text || *object->name != '/' ? id : build_id_of_file(object->name);
}

/* A loaded library of that name wins over any file. What is loaded here stays loaded. */
static struct build_id identify_builtins(const struct nvrtc_library *library, bool must_load)
{
    struct build_id id = {0};
    struct buffer path = {0};
    void *handle = library_open(library->builtins_name, RTLD_NOLOAD);
    bool has_path = !handle && find_builtins(library, &path);
    if (has_path && !must_load)
        id = build_id_of_file(buffer_string(&path));
    else if (!handle)
        handle = library_open(has_path ? buffer_string(&path) : library->builtins_name, 0);
    buffer_release(&path);
    struct object object;
    return handle && library_object(handle, &object) ? identify_object(&object) : id;
}

const struct nvrtc_identity *nvrtc_library_identify(struct nvrtc_library *library)
{
    /* The compiler must be the object that is traced, and not one behind an interposer. */
    if (library->identity ||
        !object_segment(&library->object, PT_LOAD, (const void *)library->version))
        return library->identity;
    struct nvrtc_identity *identity = malloc(sizeof(*identity));
    if (!identity)
        return NULL;
    identity->compiler = identify_object(&library->object);
    identity->builtins = identify_builtins(library, false);
    const struct nvrtc_identity *none = NULL;
    if (!*identity->compiler.text || !*identity->builtins.text ||
        !atomic_compare_exchange_strong(&library->identity, &none, identity))
        free(identity);
    return library->identity;
}

bool nvrtc_library_hold_builtins(struct nvrtc_library *library)
{
    if (!library->holds_builtins &&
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
