#include "tools/files/package.h"

#include "common/base/array.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "tools/base/keyed_rows.h"
#include "tools/base/names.h"

#include <cjson/cJSON.h>
#include <fnmatch.h>
#include <stdlib.h>

enum {
    METADATA_MAX_BYTES = 64 << 20
};

/* Packages that people know by another name. */
static const struct {
    const char *pattern, *product;
} products[] = {
    {"cupy", "CuPy"},
    {"cupy-c*", "CuPy"},
    {"cupy-rocm*", "CuPy"},
    {"torch", "PyTorch"},
    {"pytorch", "PyTorch"},
    {"libtorch", "PyTorch"},
    {"jaxlib", "JAX"},
    {"jax-cuda*", "JAX"},
    {"jax-rocm*", "JAX"},
    {"tensorflow", "TensorFlow"},
    {"triton", "Triton"},
    {"warp-lang", "Warp"},
    {"nvidia-cublas*", "cuBLAS"},
    {"nvidia-cudnn-cu*", "cuDNN"},
    {"nvidia-cufft*", "cuFFT"},
    {"nvidia-curand*", "cuRAND"},
    {"nvidia-cusolver*", "cuSOLVER"},
    {"nvidia-cusparselt*", "cuSPARSELt"},
    {"nvidia-cusparse*", "cuSPARSE"},
    {"nvidia-nccl*", "NCCL"},
};

/* What has been read so far. */
static struct intern searched_folders, searched_dpkg_roots;
static struct keyed_rows owners; /* A struct package for each absolute path. */

static const char *name_of_view(struct view text)
{
    struct buffer copy = {0};
    buffer_add(&copy, text);
    return name_from_buffer(&copy);
}

/* The length of "14.2" in "14.2.0". */
static int release_length(const char *version)
{
    const char *dot = strchr(version, '.');
    return (int)(dot ? strchrnul(dot + 1, '.') - version : (ptrdiff_t)strlen(version));
}

static struct package make_package(struct view name, struct view version)
{
    if (!name.size || !version.size)
        return (struct package){0};
    struct buffer text = {0};
    for (size_t i = 0; i < name.size; i++) /* File names spell a hyphen as an underscore. */
        buffer_printf(&text, "%c", name.data[i] == '_' ? '-' : text_lower(name.data[i]));
    struct package package = {name_from_buffer(&text), name_of_view(version), NULL, NULL};
    for (size_t i = 0; i < ARRAY_COUNT(products) && !package.product; i++)
        if (fnmatch(products[i].pattern, package.name, 0) == 0)
            package.product = name_of(products[i].product);
    if (package.product)
        buffer_printf(&text, "%s %.*s", package.product, release_length(package.version),
                      package.version);
    else
        buffer_printf(&text, "%s %s", package.name, package.version);
    package.product = name_or(package.product, package.name);
    package.title = name_from_buffer(&text);
    return package;
}

/* For "NAME-VERSION" and "NAME-VERSION-MORE", where neither part holds the separator. */
static struct package package_from_start(struct view stem, char separator)
{
    struct view name = {0}, version = {0};
    text_next_field(&stem, separator, &name);
    text_next_field(&stem, separator, &version);
    return make_package(name, version);
}

/* For conda's "NAME-VERSION-BUILD", where the name may hold hyphens. */
static struct package package_from_end(struct view stem)
{
    const uint8_t *build = memrchr(stem.data, '-', stem.size);
    const uint8_t *version = build ? memrchr(stem.data, '-', (size_t)(build - stem.data)) : NULL;
    if (!version)
        return (struct package){0};
    return make_package(view_of(stem.data, (size_t)(version - stem.data)),
                        view_of(version + 1, (size_t)(build - version - 1)));
}

/* False, with *name untouched, if it does not end in `suffix`. */
static bool drop_suffix(struct view *name, const char *suffix)
{
    struct view wanted = view_of_string(suffix), end;
    return view_slice(*name, name->size - wanted.size, wanted.size, &end) &&
           view_equal(end, wanted) && view_slice(*name, 0, name->size - wanted.size, name);
}

static void add_owner(const char *folder, struct view relative_path, struct package package)
{
    struct buffer path = {0};
    buffer_add_string(&path, folder);
    buffer_add_string(&path, "/");
    buffer_add(&path, relative_path);
    struct package *owner = keyed_rows_get(&owners, buffer_view(&path), sizeof(*owner));
    if (!owner->name)
        *owner = package;
    buffer_release(&path);
}

/* The file FOLDER/BEFORE NAME AFTER; empty if it cannot be read. */
static struct buffer read_metadata(const char *folder, const char *before, struct view name,
                                   const char *after)
{
    struct buffer path = {0}, content = {0};
    buffer_printf(&path, "%s/%s%.*s%s", folder, before, (int)name.size, name.data, after);
    if (!file_read(buffer_string(&path), METADATA_MAX_BYTES, &content))
        buffer_release(&content);
    buffer_release(&path);
    return content;
}

/* A row of RECORD is "PATH,HASH,SIZE", with the path in quotes if it holds a comma. */
static void read_pip_package(const char *folder, struct view stem)
{
    struct package package = package_from_start(stem, '-');
    struct buffer record = read_metadata(folder, "", stem, ".dist-info/RECORD");
    for (struct view rest = buffer_view(&record), row, path; text_next_field(&rest, '\n', &row);) {
        bool is_quoted = view_starts_with(row, view_of_string("\""));
        view_slice(row, is_quoted, row.size - is_quoted, &row);
        if (text_next_field(&row, is_quoted ? '"' : ',', &path))
            add_owner(folder, path, package);
    }
    buffer_release(&record);
}

static void read_conda_package(const char *folder, struct view stem)
{
    struct package package = package_from_end(stem);
    struct buffer text = read_metadata(folder, "conda-meta/", stem, ".json");
    cJSON *record = cJSON_Parse(buffer_string(&text));
    const cJSON *files = cJSON_GetObjectItemCaseSensitive(record, "files"), *file;
    cJSON_ArrayForEach(file, files)
    {
        add_owner(folder, view_of_string(cJSON_GetStringValue(file)), package);
    }
    cJSON_Delete(record);
    buffer_release(&text);
}

/* Calls `read` for each name in FOLDER/PLACE that starts with `prefix` and ends in `suffix`, with
 * the suffix dropped. */
static void read_packages(const char *folder, const char *place, struct view prefix,
                          const char *suffix, void (*read)(const char *folder, struct view stem))
{
    struct buffer path = {0};
    buffer_printf(&path, "%s/%s", folder, place);
    DIR *listing = opendir(buffer_string(&path));
    for (struct dirent *child; listing && (child = readdir(listing));) {
        struct view stem = view_of_string(child->d_name);
        if (view_starts_with(stem, prefix) && drop_suffix(&stem, suffix))
            read(folder, stem);
    }
    if (listing)
        closedir(listing);
    buffer_release(&path);
}

/* Of a package's files, only those in a library folder or a bin are kept. Where /lib is a link to
 * /usr/lib, dpkg may list a file under the link. */
static void read_dpkg_list(const char *root, struct view stem, struct package package)
{
    struct buffer list = read_metadata(root, "var/lib/dpkg/info/", stem, ".list"), usr = {0};
    buffer_printf(&usr, "%s/usr", root);
    for (struct view rest = buffer_view(&list), path; text_next_field(&rest, '\n', &path);) {
        if (!view_contains(path, view_of_string("/lib")) &&
            !view_contains(path, view_of_string("bin/")))
            continue;
        view_slice(path, 1, path.size - 1, &path);
        add_owner(root, path, package);
        if (!view_starts_with(path, view_of_string("usr/")))
            add_owner(buffer_string(&usr), path, package);
    }
    buffer_release(&list);
    buffer_release(&usr);
}

/* In dpkg's status file, a package's Version follows its Package and its Architecture. */
static void read_dpkg_packages(const char *root)
{
    struct buffer status = read_metadata(root, "var/lib/dpkg/", view_of_string("status"), "");
    struct buffer qualified = {0};
    struct view name = {0}, architecture = view_of_string("all");
    for (struct view rest = buffer_view(&status), line; text_next_field(&rest, '\n', &line);) {
        struct view field = {0};
        text_next_field(&line, ' ', &field);
        if (text_is_word(field, "Package:")) {
            name = line;
        } else if (text_is_word(field, "Architecture:")) {
            architecture = line;
        } else if (text_is_word(field, "Version:") && name.size) {
            buffer_truncate(&qualified, 0);
            buffer_add(&qualified, name);
            buffer_add_string(&qualified, ":");
            buffer_add(&qualified, architecture);
            read_dpkg_list(root, name, make_package(name, line));
            read_dpkg_list(root, buffer_view(&qualified), make_package(name, line));
        }
    }
    buffer_release(&qualified);
    buffer_release(&status);
}

static bool is_owned(struct view path)
{
    return intern_find(&owners.keys, path) != 0;
}

/* `top` is the first part of `path` below `folder`. An environment lists a hundred thousand files,
 * so the packages whose names start with `top` are tried first: torch-2.11 for torch/lib/x.so. */
static void search_environment(const char *folder, struct view top, struct view path)
{
    if (intern_find(&searched_folders, view_of_string(folder)))
        return;
    read_packages(folder, "", top, ".dist-info", read_pip_package);
    if (is_owned(path))
        return;
    intern_add(&searched_folders, view_of_string(folder));
    read_packages(folder, "", view_of_string(""), ".dist-info", read_pip_package);
    read_packages(folder, "conda-meta", view_of_string(""), ".json", read_conda_package);
}

static bool is_system_folder(struct view top)
{
    static const char *const names[] = {"usr", "opt", "lib", "lib64", "bin", "sbin"};
    for (size_t i = 0; i < ARRAY_COUNT(names); i++)
        if (view_equal(top, view_of_string(names[i])))
            return true;
    return false;
}

/* Reading dpkg's lists takes tens of milliseconds, so a file in /home or /tmp is not sought there.
 */
static void search_system(const char *root, struct view top)
{
    if (!is_system_folder(top) || intern_find(&searched_dpkg_roots, view_of_string(root)))
        return;
    intern_add(&searched_dpkg_roots, view_of_string(root));
    read_dpkg_packages(root);
}

/* Searches the folders above an absolute path, the nearest first. */
static struct package installed_package(struct view path)
{
    for (size_t end = path.size, top_end = end; end-- && !is_owned(path);) {
        if (path.data[end] != '/')
            continue;
        char *folder = strndup((const char *)path.data, end);
        struct view top = view_of(path.data + end + 1, top_end - end - 1);
        search_environment(folder, top, path);
        search_system(folder, top);
        free(folder);
        top_end = end;
    }
    uint32_t number = intern_find(&owners.keys, path);
    return number ? ((struct package *)owners.rows)[number - 1] : (struct package){0};
}

/* The innermost package file that the path leads into. */
static struct package enclosing_package(const char *path)
{
    struct package package = {0};
    for (const char *start = path, *at = path; (at = strpbrk(at, "/!")); start = ++at) {
        struct view stem = view_of(start, (size_t)(at - start));
        if (*at != '!')
            continue;
        if (drop_suffix(&stem, ".whl"))
            package = package_from_start(stem, '-');
        else if (drop_suffix(&stem, ".deb"))
            package = package_from_start(stem, '_');
        else if (drop_suffix(&stem, ".conda"))
            package = package_from_end(stem);
    }
    return package;
}

/* The path with the links in its folder resolved. The file itself may be a link into an
 * installer's cache, or be gone. */
static struct buffer in_real_folder(const char *path)
{
    const char *name = basename(path);
    char *folder = strndup(path, (size_t)(name - path));
    char *real = realpath(*folder ? folder : ".", NULL);
    struct buffer result = {0};
    if (real)
        buffer_printf(&result, "%s/%s", real[1] ? real : "", name);
    free(real);
    free(folder);
    return result;
}

struct package package_of_file(const char *path)
{
    struct package package = enclosing_package(path);
    struct buffer near = in_real_folder(path);
    if (!package.name)
        package = installed_package(buffer_view(&near));
    char *real = package.name ? NULL : realpath(path, NULL);
    if (real)
        package = installed_package(view_of_string(real));
    free(real);
    buffer_release(&near);
    return package;
}

const char *package_group_of(const char *path)
{
    const char *title = package_of_file(path).title;
    const char *site = strstr(path, "-packages/");
    if (!title && site) {
        site = strchr(site, '/') + 1;
        title = name_of_view(view_of(site, strcspn(site, "/")));
    }
    return name_or(title, name_of("(no package)"));
}
