#include "common/host/folders.h"

#include "common/base/array.h"
#include "common/base/text.h"
#include "common/host/filesystem.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_absolute(const char *path)
{
    return path && path[0] == '/';
}

/* Leaves out empty and "." parts. ".." stays, since it may follow a link. */
static void add_parts(struct buffer *out, struct view path)
{
    for (struct view part; text_next_field(&path, '/', &part);) {
        if (part.size && !view_equal(part, view_of_string("."))) {
            buffer_add_string(out, "/");
            buffer_add(out, part);
        }
    }
}

static char *join(const char *base, struct view rest)
{
    struct buffer path = {0};
    add_parts(&path, view_of_string(base));
    add_parts(&path, rest);
    if (path.size == 0)
        buffer_add_string(&path, "/");
    if (path.failed || path.size >= PATH_MAX)
        buffer_release(&path);
    return (char *)path.data;
}

char *folders_absolute(struct view path)
{
    if (view_starts_with(path, view_of_string("/")))
        return join("/", path);
    if (view_equal(path, view_of_string("~")) || view_starts_with(path, view_of_string("~/"))) {
        const char *home = secure_getenv("HOME");
        return is_absolute(home) ? join(home, view_of(path.data + 1, path.size - 1)) : NULL;
    }
    char *current = getcwd(NULL, 0);
    char *absolute = current ? join(current, path) : NULL;
    free(current);
    return absolute;
}

bool folders_is_writable(const char *path)
{
    struct buffer probe = {0};
    buffer_add_string(&probe, path);
    buffer_add_string(&probe, "/");
    bool writable = false;
    while (!probe.failed && probe.size) {
        writable = faccessat(AT_FDCWD, buffer_string(&probe), W_OK | X_OK, AT_EACCESS) == 0;
        if (writable || errno != ENOENT)
            break;
        const uint8_t *slash = memrchr(probe.data, '/', probe.size - 1);
        buffer_truncate(&probe, slash ? (size_t)(slash - probe.data) + 1 : 0);
    }
    buffer_release(&probe);
    return writable;
}

static char *usable_folder(const char *base, const char *name, bool read_only)
{
    char *path = is_absolute(base) ? join(base, view_of_string(name)) : NULL;
    if (path && ((read_only && access(path, X_OK) == 0) || folders_is_writable(path)))
        return path;
    free(path);
    return NULL;
}

char *folders_in_home(const char *xdg_variable, const char *home_part, const char *name,
                      bool read_only)
{
    char *path = usable_folder(secure_getenv(xdg_variable), name, read_only);
    const char *home = secure_getenv("HOME");
    /* Service accounts have homes such as /nonexistent, which are not ours to make. */
    if (path || !is_absolute(home) || access(home, F_OK) != 0)
        return path;
    char *base = join(home, view_of_string(home_part));
    path = usable_folder(base, name, read_only);
    free(base);
    return path;
}

char *folders_private_name(const char *parent)
{
    char name[32];
    snprintf(name, sizeof(name), "jitlens-%u", (unsigned)geteuid());
    return is_absolute(parent) ? join(parent, view_of_string(name)) : NULL;
}

/* The folder is made now, since another user could take its name before our first write. */
char *folders_private(const char *parent)
{
    char *path = folders_private_name(parent);
    struct stat status;
    if (path && (mkdir(path, 0700) == 0 || errno == EEXIST) && lstat(path, &status) == 0 &&
        S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
        !(status.st_mode & (S_IWGRP | S_IWOTH)))
        return path;
    free(path);
    return NULL;
}

char *folders_in_temporary(const char *name)
{
    const char *const parents[] = {secure_getenv("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm"};
    char *base = NULL;
    for (size_t i = 0; !base && i < ARRAY_COUNT(parents); i++) {
        struct filesystem filesystem;
        if (is_absolute(parents[i]) && filesystem_of(parents[i], &filesystem) &&
            !filesystem.is_network)
            base = folders_private(parents[i]);
    }
    char *path = join(base ? base : "/dev/null/no-writable-folder", view_of_string(name));
    free(base);
    return path;
}
