#include "tools/launch/preload.h"

#include "common/base/buffer.h"
#include "common/base/digest.h"
#include "common/host/folders.h"
#include "tools/cli/errors.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

#define LIBRARY_NAME "libjitlens.so"

/* The loader splits LD_PRELOAD at spaces and colons, expands $NAME, and has no way to quote. */
static bool loader_accepts(const char *path)
{
    return !strpbrk(path, " :$");
}

static bool find_library_folder(struct buffer *folder)
{
    char *tool = realpath("/proc/self/exe", NULL);
    if (!tool) {
        error_print("cannot find " LIBRARY_NAME ": /proc/self/exe: %s", strerror(errno));
        return false;
    }
    struct buffer library = {0};
    buffer_printf(folder, "%s/lib", dirname(dirname(tool)));
    buffer_printf(&library, "%s/" LIBRARY_NAME, buffer_string(folder));
    bool found = access(buffer_string(&library), R_OK) == 0;
    if (!found)
        error_print("cannot read %s: %s", buffer_string(&library), strerror(errno));
    buffer_release(&library);
    free(tool);
    return found;
}

/* Replaces *folder by a link to it under `parent`, whose path the loader accepts. The whole folder
 * is linked, since the library finds its engine there. The link is never removed, because the
 * program's descendants may outlive us. */
static bool link_from(const char *parent, struct buffer *folder)
{
    char *base = parent && loader_accepts(parent) ? folders_private(parent) : NULL;
    if (!base)
        return false;
    struct buffer link = {0};
    buffer_printf(&link, "%s/lib-%s", base, digest_to_text(digest_of(buffer_view(folder))).text);
    free(base);
    if (symlink(buffer_string(folder), buffer_string(&link)) != 0 && errno != EEXIST) {
        buffer_release(&link);
        return false;
    }
    buffer_release(folder);
    *folder = link;
    return true;
}

static bool make_acceptable(struct buffer *folder)
{
    if (loader_accepts(buffer_string(folder)) || link_from(getenv("TMPDIR"), folder) ||
        link_from("/tmp", folder))
        return true;
    error_print("LD_PRELOAD cannot hold the space, colon or $ in '%s', and no link to it could "
                "be made; set TMPDIR to a writable folder without them",
                buffer_string(folder));
    return false;
}

/* Our library goes last, since sanitizers insist on being first. */
static void export_list(const char *folder)
{
    struct buffer list = {0};
    char *existing = getenv("LD_PRELOAD");
    char *copy = strdup(existing ? existing : "");
    char *rest = copy;
    for (const char *entry; (entry = strsep(&rest, " :"));) {
        const char *slash = strrchr(entry, '/');
        if (*entry && strcmp(slash ? slash + 1 : entry, LIBRARY_NAME) != 0)
            buffer_printf(&list, "%s:", entry);
    }
    buffer_printf(&list, "%s/" LIBRARY_NAME, folder);
    setenv("LD_PRELOAD", buffer_string(&list), 1);
    buffer_release(&list);
    free(copy);
}

bool preload_export(void)
{
    struct buffer folder = {0};
    bool ok = find_library_folder(&folder) && make_acceptable(&folder);
    if (ok)
        export_list(buffer_string(&folder));
    buffer_release(&folder);
    return ok;
}
