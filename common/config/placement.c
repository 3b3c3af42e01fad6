#include "common/config/placement.h"

#include "common/base/digest.h"
#include "common/host/folders.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Under a umask of 002, a user's own folder is writable by their own group. That is not sharing. */
static bool is_shared(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        return false;
    bool is_own = status.st_uid == geteuid() && status.st_gid == getegid();
    return (status.st_mode & S_IWOTH) || ((status.st_mode & S_IWGRP) && !is_own);
}

/* The name depends on the folder asked for, so that separate stores stay separate. */
static char *local_substitute(const char *asked)
{
    char name[32];
    snprintf(name, sizeof(name), "cache-%.12s",
             digest_to_text(digest_of(view_of_string(asked))).text);
    return folders_in_temporary(name);
}

bool placement_find(const char *asked, struct placement *placement)
{
    *placement = (struct placement){0};
    if (filesystem_of(asked, &placement->asked) && placement->asked.is_network) {
        placement->cause = PLACEMENT_NETWORK;
        placement->folder = local_substitute(asked);
    } else if (is_shared(asked)) {
        placement->cause = PLACEMENT_SHARED;
        placement->folder = folders_private_name(asked);
    } else {
        placement->folder = strdup(asked);
    }
    return placement->folder != NULL;
}

void placement_explain(const struct placement *placement, const char *asked, struct buffer *out)
{
    if (placement->cause == PLACEMENT_NETWORK)
        buffer_printf(out, "%s is on a network filesystem (%s)", asked, placement->asked.name);
    else if (placement->cause == PLACEMENT_SHARED)
        buffer_printf(out, "other users can write to %s", asked);
}
