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

/* Adds the files that a package has installed, as paths below `folder`, to *files. `stem` is the
 * name of the package's metadata, without its suffix. */
typedef void file_lister(struct intern *files, const char *folder, struct view stem);

/* A package whose metadata was found. Its files are listed only when they are first needed. */
struct installed {
    struct package package;
    const char *stem;
    file_lister *list_files;
    bool is_listed;
    struct intern files;
};

/* A folder, and the packages that were installed into it. */
struct site {
    const char *folder;
    struct installed *packages;
    size_t count;
};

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
        *buffer_extend(&text, 1) = name.data[i] == '_' ? '-' : text_lower(name.data[i]);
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
static void list_pip_files(struct intern *files, const char *folder, struct view stem)
{
    struct buffer record = read_metadata(folder, "", stem, ".dist-info/RECORD");
    for (struct view rest = buffer_view(&record), row, path; text_next_field(&rest, '\n', &row);) {
        bool is_quoted = view_starts_with(row, view_of_string("\""));
        view_slice(row, is_quoted, row.size - is_quoted, &row);
        if (text_next_field(&row, is_quoted ? '"' : ',', &path))
            intern_add(files, path);
    }
    buffer_release(&record);
}

static void list_conda_files(struct intern *files, const char *folder, struct view stem)
{
    struct buffer text = read_metadata(folder, "conda-meta/", stem, ".json");
    cJSON *record = cJSON_Parse(buffer_string(&text));
    const cJSON *paths = cJSON_GetObjectItemCaseSensitive(record, "files"), *path;
    cJSON_ArrayForEach(path, paths)
    {
        intern_add(files, view_of_string(cJSON_GetStringValue(path)));
    }
    cJSON_Delete(record);
    buffer_release(&text);
}

/* Of a package's files, only those in a library folder or a bin are kept. Where /lib is a link to
 * /usr/lib, dpkg may list a file under the link. */
static void list_dpkg_files(struct intern *files, const char *root, struct view stem)
{
    struct buffer list = read_metadata(root, "var/lib/dpkg/info/", stem, ".list"), in_usr = {0};
    for (struct view rest = buffer_view(&list), path; text_next_field(&rest, '\n', &path);) {
        if (!view_contains(path, view_of_string("/lib")) &&
            !view_contains(path, view_of_string("bin/")))
            continue;
        intern_add(files, view_of(path.data + 1, path.size - 1));
        if (view_starts_with(path, view_of_string("/usr/")))
            continue;
        buffer_truncate(&in_usr, 0);
        buffer_add_string(&in_usr, "usr");
        buffer_add(&in_usr, path);
        intern_add(files, buffer_view(&in_usr));
    }
    buffer_release(&list);
    buffer_release(&in_usr);
}

static void add_installed(struct site *site, struct package package, struct view stem,
                          file_lister *list_files)
{
    if (package.name)
        *ARRAY_PUSH(site->packages, site->count) = (struct installed){
            .package = package, .stem = name_of_view(stem), .list_files = list_files};
}

static void add_pip_package(struct site *site, struct view stem)
{
    add_installed(site, package_from_start(stem, '-'), stem, list_pip_files);
}

static void add_conda_package(struct site *site, struct view stem)
{
    add_installed(site, package_from_end(stem), stem, list_conda_files);
}

/* Calls `add` with the stem of each name in the site's folder `place` that ends in `suffix`. */
static void add_packages(struct site *site, const char *place, const char *suffix,
                         void (*add)(struct site *site, struct view stem))
{
    struct buffer path = {0};
    buffer_printf(&path, "%s/%s", site->folder, place);
    DIR *listing = opendir(buffer_string(&path));
    for (struct dirent *child; listing && (child = readdir(listing));) {
        struct view stem = view_of_string(child->d_name);
        if (drop_suffix(&stem, suffix))
            add(site, stem);
    }
    if (listing)
        closedir(listing);
    buffer_release(&path);
}

/* In dpkg's status file, a package's Version follows its Package and its Architecture. Its list of
 * files is named with or without the architecture. */
static void add_dpkg_packages(struct site *site)
{
    struct buffer status =
        read_metadata(site->folder, "var/lib/dpkg/", view_of_string("status"), "");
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
            struct package package = make_package(name, line);
            buffer_truncate(&qualified, 0);
            buffer_add(&qualified, name);
            buffer_add_string(&qualified, ":");
            buffer_add(&qualified, architecture);
            add_installed(site, package, name, list_dpkg_files);
            add_installed(site, package, buffer_view(&qualified), list_dpkg_files);
        }
    }
    buffer_release(&qualified);
    buffer_release(&status);
}

/* Valid until the next call. */
static struct site *site_at(struct view folder)
{
    static struct keyed_rows sites;
    struct site *site = keyed_rows_get(&sites, folder, sizeof(*site));
    if (!site->folder) {
        site->folder = name_or(name_of_view(folder), "");
        add_packages(site, "", ".dist-info", add_pip_package);
        add_packages(site, "conda-meta", ".json", add_conda_package);
        add_dpkg_packages(site);
    }
    return site;
}

/* The first package that lists `path`, among those whose stem starts with `prefix`; or NULL. */
static const struct package *find_owner(struct site *site, struct view prefix, struct view path)
{
    for (size_t i = 0; i < site->count; i++) {
        struct installed *installed = &site->packages[i];
        struct view stem = view_of_string(installed->stem);
        if (!view_starts_with(stem, prefix))
            continue;
        if (!installed->is_listed)
            installed->list_files(&installed->files, site->folder, stem);
        installed->is_listed = true;
        if (intern_find(&installed->files, path))
            return &installed->package;
    }
    return NULL;
}

/* The package that was installed into `folder` and lists `path`, which is below it; or NULL.
 *
 * Listing the files of every package is slow, and two rules avoid most of that work. No package
 * installs a folder named home, root or tmp. And the owner of torch/lib/x.so is most likely named
 * torch, so such packages are tried first. */
static const struct package *owner_in(struct view folder, struct view path)
{
    struct view rest = path, top = {0};
    text_next_field(&rest, '/', &top);
    if (view_equal(top, view_of_string("home")) || view_equal(top, view_of_string("root")) ||
        view_equal(top, view_of_string("tmp")))
        return NULL;
    struct site *site = site_at(folder);
    const struct package *likely = find_owner(site, top, path);
    return likely ? likely : find_owner(site, view_of_string(""), path);
}

/* Searches the folders above an absolute path, the nearest first. */
static struct package installed_package(struct view path)
{
    const struct package *owner = NULL;
    for (size_t at = path.size; at-- && !owner;)
        if (path.data[at] == '/')
            owner =
                owner_in(view_of(path.data, at), view_of(path.data + at + 1, path.size - at - 1));
    return owner ? *owner : (struct package){0};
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
