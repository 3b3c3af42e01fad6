#include "common/compile/driver_compiler.h"

#include "common/host/library.h"
#include "common/host/loader.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#define COMPILER "libnvidia-ptxjitcompiler"
#define COMPILER_SONAME COMPILER ".so.1"

/* The "580.178.04" of libcuda.so.580.178.04. NULL for a name without a driver's version, such as
 * the libcuda.so.1.1 of WSL2 and Jetson. */
static const char *version_in_name(const char *path)
{
    const char *suffix = strstr(basename(path), ".so.");
    const char *version = suffix ? suffix + strlen(".so.") : "";
    return strspn(version, "0123456789") >= 3 ? version : NULL;
}

/* The real path of `name` + `version` beside `neighbour`, for the caller to free; or NULL. */
static char *find_beside(const char *neighbour, const char *name, const char *version)
{
    struct buffer path = {0};
    buffer_add(&path, view_of(neighbour, (size_t)(basename(neighbour) - neighbour)));
    buffer_printf(&path, "%s%s", name, version);
    char *found = path.failed ? NULL : realpath(buffer_string(&path), NULL);
    buffer_release(&path);
    return found;
}

/* Prefers the file with the driver's exact version to whatever the link named .so.1 points at. */
static char *find_beside_driver(const char *driver_path)
{
    const char *version = version_in_name(driver_path);
    char *found = version ? find_beside(driver_path, COMPILER ".so.", version) : NULL;
    return found ? found : find_beside(driver_path, COMPILER_SONAME, "");
}

static int note_inner_driver(struct dl_phdr_info *info, size_t size, void *path)
{
    (void)size;
    if (*info->dlpi_name == '/' && strcmp(basename(info->dlpi_name), "libcuda.so.1.1") == 0)
        *(char **)path = strdup(info->dlpi_name);
    return *(char **)path != NULL;
}

/* On WSL2, libcuda.so.1 only loads the real driver from a folder of Windows's driver store. */
static bool find_beside_inner_driver(struct ptx_compiler *compiler)
{
    char *inner = NULL;
    object_walk(note_inner_driver, &inner);
    compiler->path = inner ? find_beside_driver(inner) : NULL;
    if (compiler->path) {
        free(compiler->driver_path);
        compiler->driver_path = inner;
    } else {
        free(inner);
    }
    return compiler->path != NULL;
}

/* Searches in the order of the driver's own dlopen: the loaded libraries, the driver's search path,
 * and the system's. */
static void *open_as_driver_would(const char *driver_path)
{
    void *handle = library_open(COMPILER_SONAME, RTLD_NOLOAD);
    void *driver = handle ? NULL : library_open(driver_path, RTLD_NOLOAD);
    struct buffer path = {0};
    if (driver && library_search(driver, COMPILER_SONAME, &path))
        handle = library_open(buffer_string(&path), 0);
    else if (!handle)
        handle = library_open(COMPILER_SONAME, 0);
    buffer_release(&path);
    return handle;
}

/* A library found this way may belong to any driver, so its CUDA version must match ours. */
static bool find_through_loader(struct ptx_compiler *compiler)
{
    void *handle = loader_wait() ? open_as_driver_would(compiler->driver_path) : NULL;
    struct object object;
    struct mapped_file file = {0};
    bool found = handle && ptx_compiler_is_of_release(handle, compiler->cuda_version) &&
                 library_object(handle, &object) && mapped_file_at(object.start, &file);
    compiler->path = file.path;
    return found && !file.is_deleted;
}

/* False if the names show two versions. Sets is_named_for_driver. */
static bool check_names(struct ptx_compiler *compiler)
{
    const char *own = version_in_name(compiler->path);
    const char *drivers = version_in_name(compiler->driver_path);
    compiler->is_named_for_driver = own && drivers;
    return !compiler->is_named_for_driver || strcmp(own, drivers) == 0;
}

static bool locate(struct ptx_compiler *compiler)
{
    compiler->path = find_beside_driver(compiler->driver_path);
    return compiler->path || find_beside_inner_driver(compiler) || find_through_loader(compiler);
}

/* Returns the path of the loaded driver, for the caller to free; or NULL. After an upgrade or a
 * chdir, the name that it was loaded by may lead to another file, so the build-ids are compared. */
static char *find_driver_file(const void *driver_function)
{
    struct object driver;
    if (!object_find(driver_function, &driver))
        return NULL;
    char *path = realpath(driver.name, NULL);
    if (path && strcmp(build_id_of_file(path).text, build_id_of_object(&driver).text) == 0)
        return path;
    free(path);
    struct mapped_file file;
    mapped_file_at(driver.start, &file);
    return file.path;
}

bool driver_compiler_find(struct ptx_compiler *compiler, const void *driver_function,
                          unsigned driver_version)
{
    *compiler = (struct ptx_compiler){.cuda_version = driver_version,
                                      .driver_path = find_driver_file(driver_function),
                                      .memory = calloc(1, sizeof(*compiler->memory))};
    bool found =
        compiler->driver_path && compiler->memory && locate(compiler) && check_names(compiler);
    if (found)
        compiler->id = build_id_of_file(compiler->path);
    if (!found || !*compiler->id.text) {
        ptx_compiler_release(compiler);
        return false;
    }
    snprintf(compiler->name, sizeof(compiler->name), "%s", basename(compiler->path));
    return true;
}
