#include "tools/files/temp_folder.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_OPEN_FOLDERS = 8
};

static char *make_under(const char *parent)
{
    char *folder;
    if (!parent || *parent != '/' || asprintf(&folder, "%s/jitlens-XXXXXX", parent) < 0)
        return NULL;
    if (mkdtemp(folder))
        return folder;
    free(folder);
    return NULL;
}

char *temp_folder_make(void)
{
    char *folder = make_under(getenv("TMPDIR"));
    return folder ? folder : make_under("/tmp");
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    remove(path);
    return 0;
}

void temp_folder_remove(char *folder)
{
    if (folder)
        nftw(folder, remove_one, MAX_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    free(folder);
}
