#include "common/cache/seed/seed_paths.h"

#include "common/base/array.h"
#include "common/base/text.h"
#include "common/cache/local/disk.h"
#include "common/cache/seed/seed.h"

#include <stdlib.h>

static bool add(struct seed_paths *paths, const struct buffer *path)
{
    char *copy = path->failed ? NULL : strdup(buffer_string(path));
    char **added = copy ? ARRAY_PUSH(paths->items, paths->count) : NULL;
    if (added)
        *added = copy;
    else
        free(copy);
    return added != NULL;
}

static bool may_be_seed(const char *path)
{
    struct seed seed;
    enum reason reason = seed_open(&seed, path);
    seed_close(&seed);
    return reason != REASON_NOT_A_SEED;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Leaves *path as it was. */
static bool add_content(struct seed_paths *paths, struct buffer *path)
{
    size_t length = path->size;
    buffer_add_string(path, "/"); /* So that a link to a folder is followed. */
    DIR *folder = disk_open_folder(buffer_string(path));
    bool ok = true;
    for (const struct dirent *item; ok && folder && (item = readdir(folder));) {
        buffer_truncate(path, length + 1);
        buffer_add_string(path, item->d_name);
        if (item->d_name[0] != '.' && may_be_seed(buffer_string(path)))
            ok = add(paths, path);
    }
    if (folder)
        closedir(folder);
    buffer_truncate(path, length);
    return ok;
}

bool seed_paths_find(struct seed_paths *paths, const char *setting)
{
    struct buffer path = {0};
    bool ok = true;
    struct view rest = view_of_string(setting);
    for (struct view item; ok && text_next_field(&rest, ':', &item);) {
        size_t first = paths->count;
        buffer_truncate(&path, 0);
        buffer_add(&path, item);
        ok = !path.failed && add_content(paths, &path);
        if (paths->count == first)
            ok = ok && add(paths, &path);
        else
            qsort((void *)(paths->items + first), paths->count - first, sizeof(char *),
                  compare_paths);
    }
    buffer_release(&path);
    return ok;
}

void seed_paths_release(struct seed_paths *paths)
{
    for (size_t i = 0; i < paths->count; i++)
        free(paths->items[i]);
    free((void *)paths->items);
    *paths = (struct seed_paths){0};
}
