#include "tools/scan/image_root.h"

#include "common/base/file.h"
#include "common/base/text.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MAX_LINKS = 40 /* As in Linux. */
};

enum certainty {
    NO_ROOT,
    GUESSED_ROOT,
    CERTAIN_ROOT
};

/* Folders here are absolute and have no slash at their end, so this machine's root is empty. */
static char *named_root;

struct walk {
    struct buffer done, rest;
    unsigned link_count;
    bool is_guess;
};

bool image_root_set(const char *folder)
{
    free(named_root);
    named_root = realpath(folder, NULL);
    if (named_root && !named_root[1])
        *named_root = 0;
    return named_root != NULL;
}

static bool holds(struct view folder, const char *name)
{
    struct buffer path = {0};
    struct stat status;
    buffer_add(&path, folder);
    buffer_printf(&path, "/%s", name);
    bool exists = lstat(buffer_string(&path), &status) == 0;
    buffer_release(&path);
    return exists;
}

static enum certainty certainty_of(struct view folder)
{
    if (named_root)
        return view_equal(folder, view_of_string(named_root)) ? CERTAIN_ROOT : NO_ROOT;
    if (holds(folder, "etc/os-release") || holds(folder, "usr/lib/os-release"))
        return CERTAIN_ROOT;
    const char *home = getenv("HOME");
    bool has_usr =
        holds(folder, "usr/lib") || holds(folder, "usr/bin") || holds(folder, "usr/local");
    return has_usr && !(home && view_equal(folder, view_of_string(home))) ? GUESSED_ROOT : NO_ROOT;
}

static struct view parent_of(struct view path)
{
    const uint8_t *slash = path.size ? memrchr(path.data, '/', path.size) : NULL;
    return view_of(path.data, slash ? (size_t)(slash - path.data) : 0);
}

/* The nearest root at or above `folder`. A certain one further up beats a guess. */
static struct view find_root(struct view folder, enum certainty *certainty)
{
    struct view root = view_of(folder.data, 0);
    for (*certainty = NO_ROOT; folder.size && *certainty != CERTAIN_ROOT;
         folder = parent_of(folder)) {
        enum certainty here = certainty_of(folder);
        if (here > *certainty) {
            *certainty = here;
            root = folder;
        }
    }
    return root;
}

char *image_root_of(const char *resolved)
{
    enum certainty certainty;
    struct view root = find_root(view_of_string(resolved), &certainty);
    return strndup(resolved, certainty == CERTAIN_ROOT ? root.size : 0);
}

/* Only the kernel can follow the links of /proc/PID, such as a running container's root. */
static bool is_in_process_folder(const char *path)
{
    struct view folder = view_of_string(path);
    if (view_equal(folder, view_of_string("/proc")))
        return true;
    if (strcmp(basename(path), "fd") == 0)
        folder = parent_of(folder);
    return view_equal(parent_of(folder), view_of_string("/proc"));
}

static void step_down(struct walk *walk, struct view name, struct view *rest)
{
    char target[PATH_MAX];
    size_t folder_bytes = walk->done.size;
    bool is_special = is_in_process_folder(buffer_string(&walk->done));
    buffer_add_string(&walk->done, "/");
    buffer_add(&walk->done, name);
    ssize_t size = is_special ? -1 : readlink(buffer_string(&walk->done), target, sizeof(target));
    if (size <= 0)
        return;
    walk->link_count++;
    buffer_truncate(&walk->done, folder_bytes);
    if (*target == '/') {
        enum certainty certainty;
        buffer_truncate(&walk->done,
                        find_root(view_of_string(buffer_string(&walk->done)), &certainty).size);
        walk->is_guess |= certainty == GUESSED_ROOT;
    }
    struct buffer longer = {0};
    buffer_printf(&longer, "%.*s/", (int)size, target);
    buffer_add(&longer, *rest);
    buffer_release(&walk->rest);
    walk->rest = longer;
    *rest = buffer_view(&longer);
}

/* A link cannot climb out of a certain root, but the path that was typed can. */
static void step_up(struct walk *walk)
{
    struct view folder = view_of_string(buffer_string(&walk->done));
    if (!walk->link_count || certainty_of(folder) != CERTAIN_ROOT)
        buffer_truncate(&walk->done, parent_of(folder).size);
}

char *image_root_resolve(const char *path, bool *is_guess)
{
    char *here = *path == '/' ? strdup("/") : *path ? getcwd(NULL, 0) : NULL;
    if (!here)
        return strdup(path);
    struct walk walk = {0};
    buffer_add_string(&walk.done, here[1] ? here : "");
    struct view rest = view_of_string(path), name;
    while (walk.link_count <= MAX_LINKS && text_next_field(&rest, '/', &name)) {
        if (view_equal(name, view_of_string("..")))
            step_up(&walk);
        else if (name.size && !view_equal(name, view_of_string(".")))
            step_down(&walk, name, &rest);
    }
    /* Links that go in a circle lead to the empty path, which never exists. */
    char *resolved = strdup(walk.link_count > MAX_LINKS ? ""
                            : walk.done.size            ? buffer_string(&walk.done)
                                                        : "/");
    if (is_guess)
        *is_guess = walk.is_guess;
    buffer_release(&walk.done);
    buffer_release(&walk.rest);
    free(here);
    return resolved;
}
