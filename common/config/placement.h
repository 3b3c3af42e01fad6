/* Where the local store really goes, given the folder that was asked for. */
#pragma once

#include "common/base/buffer.h"
#include "common/host/filesystem.h"

enum placement_cause {
    PLACEMENT_AS_ASKED,
    PLACEMENT_NETWORK, /* LMDB and its locks need a local filesystem. */
    PLACEMENT_SHARED   /* Other users may write there, so this user has a subfolder. */
};

struct placement {
    char *folder; /* Absolute. The caller frees it. */
    enum placement_cause cause;
    struct filesystem asked; /* That of the folder asked for. */
};

/* Creates no folder except the one of folders_private. False when memory runs out. */
bool placement_find(const char *asked, struct placement *placement);

/* Adds why the store is elsewhere, for people; nothing if it is not. */
void placement_explain(const struct placement *placement, const char *asked, struct buffer *out);
