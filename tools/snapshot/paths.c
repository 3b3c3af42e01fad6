#include "tools/snapshot/paths.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "tools/base/names.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static bool is_valid_step(struct view step)
{
    return step.size > 0 && step.size <= NAME_MAX && !view_equal(step, view_of_string(".")) &&
           !view_equal(step, view_of_string("..")) &&
           !view_starts_with(step, view_of_string(PATHS_STAGING_PREFIX));
}

bool paths_is_valid_name(const char *name)
{
    return !strchr(name, '/') && is_valid_step(view_of_string(name));
}

bool paths_is_valid_folder(const char *folder)
{
    struct view rest = view_of_string(folder);
    if (rest.size > PATHS_MAX_FOLDER_BYTES || (rest.size && folder[rest.size - 1] == '/'))
        return false;
    for (struct view step; text_next_field(&rest, '/', &step);)
        if (!is_valid_step(step))
            return false;
    return true;
}

/* A ".." is allowed only at the start: after a name, which may be a link, it could lead anywhere.
 */
bool paths_link_stays_inside(const char *folder, const char *target)
{
    struct view above = view_of_string(folder);
    if (strncmp(target, "./", 2) == 0)
        target += 2;
    for (struct view step; strncmp(target, "../", 3) == 0; target += 3)
        if (!text_next_field(&above, '/', &step))
            return false;
    return *target && paths_is_valid_folder(target);
}

const char *paths_join(const char *folder, const char *name)
{
    struct buffer path = {0};
    buffer_printf(&path, "%s%s%s", folder, *folder && *name ? "/" : "", name);
    return name_or(name_from_buffer(&path), name_of(""));
}

static int walk(int root, const char *folder, bool makes)
{
    const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    int fd = openat(root, ".", flags);
    for (struct view rest = view_of_string(folder), step;
         fd >= 0 && text_next_field(&rest, '/', &step);) {
        char name[NAME_MAX + 1];
        snprintf(name, sizeof(name), "%.*s", (int)step.size, step.data);
        if (makes)
            mkdirat(fd, name, 0777);
        int parent = fd;
        fd = openat(parent, name, flags);
        file_close(parent);
    }
    return fd;
}

int paths_open_folder(int root, const char *folder)
{
    return walk(root, folder, false);
}

int paths_make_folder(int root, const char *folder)
{
    return walk(root, folder, true);
}

int paths_make_root(const char *path)
{
    int error = ENOENT;
    char *start = strdup(path);
    for (size_t length = 1; length <= strlen(path); length++) {
        if (path[length] != '/' && path[length])
            continue;
        start[length] = '\0';
        if (mkdir(start, 0777) != 0 && errno != EEXIST && errno != ENOENT)
            error = errno;
        start[length] = path[length];
    }
    free(start);
    int fd = file_open(path, O_RDONLY | O_DIRECTORY);
    if (fd < 0 && errno == ENOENT)
        errno = error;
    return fd;
}
