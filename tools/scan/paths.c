/* Files and folders on disk. */
#include "common/base/file.h"
#include "tools/scan/scanner.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct identity {
    uint64_t device, inode;
};

static int compare_identities(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct identity));
}

static bool is_first_visit(struct scanner *scanner, const struct stat *status)
{
    struct identity *identity = malloc(sizeof(*identity));
    if (!identity)
        return true;
    *identity = (struct identity){status->st_dev, status->st_ino};
    struct identity **kept = tsearch(identity, &scanner->seen_files, compare_identities);
    if (kept && *kept == identity)
        return true;
    free(identity);
    return !kept;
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
    return size >= 0 && scanner_wants(path, view_of(head, (size_t)size));
}

static void scan_open_file(struct scanner *scanner, const char *path, int fd, unsigned origin)
{
    struct stat before, after;
    struct mapping mapping;
    if (fstat(fd, &before) != 0 || !mapping_begin(&mapping, fd, (uint64_t)before.st_size)) {
        report_errno(scanner, path);
        return;
    }
    scanner_content(scanner, path, mapping.bytes, origin | SCAN_ON_DISK);
    if (fstat(fd, &after) == 0 && (mapping.shrank || after.st_size < before.st_size))
        scanner_problem(scanner, path, (uint64_t)after.st_size,
                        "the file shrank or failed while it was read");
    mapping_end(&mapping);
}

static void scan_regular_file(struct scanner *scanner, const char *path, const struct stat *status,
                              unsigned origin)
{
    int fd = file_open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        report_errno(scanner, path);
    else if (((origin & SCAN_NAMED) || is_wanted(scanner, path, fd)) &&
             is_first_visit(scanner, status))
        scan_open_file(scanner, path, fd, origin);
    file_close(fd);
    scanner_advance(scanner, path, 0);
}

void scanner_path(struct scanner *scanner, const char *path, unsigned origin)
{
    struct stat status;
    if (stat(path, &status) != 0)
        report_errno(scanner, path);
    else if (!S_ISREG(status.st_mode))
        scanner_problem(scanner, path, SCAN_NOWHERE, "not a regular file");
    else
        scan_regular_file(scanner, path, &status, origin);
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

static void scan_folder(struct scanner *scanner, const char *path, const struct stat *folder)
{
    if (!is_first_visit(scanner, folder))
        return;
    struct dirent **children = NULL;
    int count = scandir(path, &children, is_child, compare_children);
    if (count < 0)
        report_errno(scanner, path);
    struct buffer child = {0};
    const char *separator = *basename(path) ? "/" : "";
    for (int i = 0; i < count; i++) {
        buffer_truncate(&child, 0);
        buffer_printf(&child, "%s%s%s", path, separator, children[i]->d_name);
        free(children[i]);
        struct stat status;
        if (stat(buffer_string(&child), &status) != 0) {
            if (errno != ENOENT && errno != ELOOP) /* A link that leads nowhere. */
                report_errno(scanner, buffer_string(&child));
        } else if (S_ISDIR(status.st_mode)) {
            scan_folder(scanner, buffer_string(&child), &status);
        } else if (S_ISREG(status.st_mode) &&
                   (status.st_size > 0 || scanner_wants(buffer_string(&child), view_of("", 0)))) {
            scan_regular_file(scanner, buffer_string(&child), &status, 0);
        }
    }
    buffer_release(&child);
    free(children);
}

void scan_paths(const struct scan_visitor *visitor, char *const *paths, size_t count,
                enum scan_dependencies dependencies)
{
    struct scanner scanner = {.visitor = visitor};
    for (size_t i = 0; i < count; i++) {
        struct stat status;
        if (stat(paths[i], &status) == 0 && S_ISDIR(status.st_mode))
            scan_folder(&scanner, paths[i], &status);
        else
            scanner_path(&scanner, paths[i], SCAN_NAMED);
    }
    for (size_t i = 0; dependencies != SCAN_DEPENDENCIES_NONE && i < count; i++)
        dependencies_scan(&scanner, paths[i], dependencies == SCAN_DEPENDENCIES_OF_LIBRARIES_TOO);
    tdestroy(scanner.seen_files, free);
}
