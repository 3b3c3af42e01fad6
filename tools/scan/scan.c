/* The walk over folders, files, and the files within them. */
#include "common/base/file.h"
#include "tools/scan/image_root.h"
#include "tools/scan/scanner.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum scan_origin {
    SCAN_NAMED = 1,  /* By the user: it must be of a known format. */
    SCAN_ON_DISK = 2 /* Its path can be used to find other files. */
};

/* A file or folder on disk. */
struct place {
    const char *path; /* As it is shown. */
    char *resolved;   /* As it is opened. */
    struct stat status;
};

static void scan_indirect_path(struct scanner *scanner, const char *path);
static void scan_member(struct scanner *scanner, const char *path, struct view bytes);

static void scan_file_content(const struct scan_source *source, unsigned origin)
{
    const struct scan_file *file = source->file;
    bool is_known = content_of(source->bytes) == CONTENT_ARCHIVE;
    if (is_known)
        archive_scan(source, origin & SCAN_ON_DISK ? scan_indirect_path : NULL, scan_member);
    else
        is_known = object_scan(source);

    bool is_named = origin & SCAN_NAMED;
    if (!is_known && (is_named || file->image_count || content_is_promised(file->path)))
        scanner_damage(source, 0,
                       source->bytes.size
                           ? "not an ELF file, archive, package, fatbin, cubin or PTX"
                           : "the file is empty");
    const struct scan_visitor *visitor = source->scanner->visitor;
    if (file->image_count || (is_named && is_known && !content_has_extension(file->path, "deb")))
        visitor->file(visitor->context, file);
}

static void scan_content(struct scanner *scanner, const char *path, struct view bytes,
                         unsigned origin)
{
    struct scan_file file = {.path = path};
    struct scan_source source = {.scanner = scanner, .file = &file, .bytes = bytes};
    enum content content = content_of(bytes);
    if (content == CONTENT_FOREIGN_ARCHIVE)
        scanner_problem(scanner, path, SCAN_NOWHERE,
                        "such an archive is not read; unpack it first");
    else if (content >= CONTENT_ZIP ||
             (content == CONTENT_UNKNOWN && content_has_extension(path, "tar")))
        packed_scan(scanner, path, bytes, scan_member);
    else
        scan_file_content(&source, origin);
    for (size_t i = 0; i < file.image_count; i++) {
        image_release(&file.images[i].image);
        buffer_release(&file.images[i].unpacked);
    }
    free(file.images);
}

void scan_bytes(const struct scan_visitor *visitor, const char *name, struct view bytes)
{
    struct scanner scanner = {.visitor = visitor};
    scanner_set_allowance(&scanner, bytes.size);
    scan_content(&scanner, name, bytes, SCAN_NAMED);
}

static void scan_member(struct scanner *scanner, const char *path, struct view bytes)
{
    if (scanner->depth >= SCAN_MAX_DEPTH) {
        scanner_problem(scanner, path, SCAN_NOWHERE, "archives are nested too deeply");
        return;
    }
    scanner->depth++;
    scan_content(scanner, path, bytes, 0);
    scanner->depth--;
}

static bool is_first_visit(struct scanner *scanner, const struct stat *status)
{
    const uint64_t identity[] = {status->st_dev, status->st_ino};
    size_t known = scanner->seen_files.count;
    return intern_add(&scanner->seen_files, view_of(identity, sizeof(identity))) > known;
}

static void report_errno(struct scanner *scanner, const char *path)
{
    scanner_problem(scanner, path, SCAN_NOWHERE, "%s", strerror(errno));
}

static bool is_wanted(struct scanner *scanner, const char *path, int fd)
{
    uint8_t head[SCAN_HEAD_BYTES];
    ssize_t size = pread(fd, head, sizeof(head), 0);
    if (size < 0)
        report_errno(scanner, path);
    return size >= 0 && content_is_wanted(path, view_of(head, (size_t)size));
}

static void scan_open_file(struct scanner *scanner, const char *path, int fd, unsigned origin)
{
    struct stat before, after;
    struct mapping mapping;
    if (fstat(fd, &before) != 0 || !mapping_begin(&mapping, fd, (uint64_t)before.st_size)) {
        report_errno(scanner, path);
        return;
    }
    scanner_set_allowance(scanner, mapping.bytes.size);
    scan_content(scanner, path, mapping.bytes, origin | SCAN_ON_DISK);
    if (fstat(fd, &after) == 0 && (mapping.shrank || after.st_size < before.st_size))
        scanner_problem(scanner, path, (uint64_t)after.st_size,
                        "the file shrank or failed while it was read");
    mapping_end(&mapping);
}

static void scan_regular_file(struct scanner *scanner, const struct place *file, unsigned origin)
{
    int fd = file_open(file->resolved, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        report_errno(scanner, file->path);
    else if (((origin & SCAN_NAMED) || is_wanted(scanner, file->path, fd)) &&
             is_first_visit(scanner, &file->status))
        scan_open_file(scanner, file->path, fd, origin);
    file_close(fd);
    scanner_advance(scanner, file->path, 0);
}

/* Follows the links of `route`, and fills in the place. False, after reporting it, if there is
 * nothing there; but with `may_dangle`, a link that leads nowhere is no problem. */
static bool locate(struct scanner *scanner, struct place *place, const char *route, bool may_dangle)
{
    bool is_guess = false;
    place->resolved = image_root_resolve(route, &is_guess);
    if (stat(place->resolved, &place->status) == 0)
        return true;
    int error = errno;
    if (is_guess && access(route, F_OK) == 0)
        scanner_problem(scanner, place->path, SCAN_NOWHERE,
                        "a link leads out of what seems to be an unpacked image; give --root with "
                        "the image's folder to ignore it, or --root / to follow it");
    else if (!may_dangle || (error != ENOENT && error != ELOOP && error != ENOTDIR))
        scanner_problem(scanner, place->path, SCAN_NOWHERE, "%s", strerror(error));
    return false;
}

static void scan_folder(struct scanner *scanner, const struct place *folder);

/* Scans a file on disk, or a named folder, unless it was scanned before. */
static void scan_path(struct scanner *scanner, const char *path, unsigned origin)
{
    struct place place = {.path = path};
    if (locate(scanner, &place, path, false)) {
        if (S_ISREG(place.status.st_mode))
            scan_regular_file(scanner, &place, origin);
        else if (S_ISDIR(place.status.st_mode) && (origin & SCAN_NAMED))
            scan_folder(scanner, &place);
        else
            scanner_problem(scanner, path, SCAN_NOWHERE, "not a regular file");
    }
    free(place.resolved);
}

/* For a file that another names: a needed library, or a member of a thin archive. */
static void scan_indirect_path(struct scanner *scanner, const char *path)
{
    scan_path(scanner, path, 0);
}

static int is_child(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

/* Links come last, so that a file is reported under its own name. */
static int compare_children(const struct dirent **a, const struct dirent **b)
{
    int order = ((*a)->d_type == DT_LNK) - ((*b)->d_type == DT_LNK);
    return order ? order : strcmp((*a)->d_name, (*b)->d_name);
}

static void scan_child(struct scanner *scanner, const struct place *folder, const char *name)
{
    struct buffer path = {0}, route = {0};
    buffer_printf(&path, "%s%s%s", folder->path, *basename(folder->path) ? "/" : "", name);
    buffer_printf(&route, "%s/%s", folder->resolved, name);
    struct place child = {.path = buffer_string(&path)};
    bool is_plain =
        lstat(buffer_string(&route), &child.status) == 0 && !S_ISLNK(child.status.st_mode);
    if (is_plain)
        child.resolved = strdup(buffer_string(&route));
    if (is_plain || locate(scanner, &child, buffer_string(&route), true)) {
        if (S_ISDIR(child.status.st_mode))
            scan_folder(scanner, &child);
        else if (S_ISREG(child.status.st_mode) &&
                 (child.status.st_size > 0 || content_is_wanted(child.path, view_of("", 0))))
            scan_regular_file(scanner, &child, 0);
    }
    free(child.resolved);
    buffer_release(&path);
    buffer_release(&route);
}

static void scan_folder(struct scanner *scanner, const struct place *folder)
{
    if (!is_first_visit(scanner, &folder->status))
        return;
    struct dirent **children = NULL;
    int count = scandir(folder->resolved, &children, is_child, compare_children);
    if (count < 0)
        report_errno(scanner, folder->path);
    for (int i = 0; i < count; i++) {
        scan_child(scanner, folder, children[i]->d_name);
        free(children[i]);
    }
    free(children);
}

void scan_paths(const struct scan_visitor *visitor, char *const *paths, size_t count,
                enum scan_dependencies dependencies)
{
    struct scanner scanner = {.visitor = visitor};
    for (size_t i = 0; i < count; i++)
        scan_path(&scanner, paths[i], SCAN_NAMED);
    for (size_t i = 0; dependencies != SCAN_DEPENDENCIES_NONE && i < count; i++)
        dependencies_scan(&scanner, paths[i], dependencies == SCAN_DEPENDENCIES_OF_LIBRARIES_TOO,
                          scan_indirect_path);
    intern_release(&scanner.seen_files);
}
