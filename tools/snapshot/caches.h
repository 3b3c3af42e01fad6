/* The caches that a snapshot covers, and where each lies on this machine. */
#pragma once

#include "common/config/config.h"

struct cache_folder {
    const char *cache;    /* A name, such as "triton", that is the same on every machine. */
    const char *path;     /* Absolute. It need not exist. */
    const char *left_out; /* Patterns of names, with blanks between them, beside the common ones. */
    bool is_too_wide;     /* It holds much else, as the home does, and so is left alone. */
};

struct cache_folders {
    struct cache_folder *items; /* The caller frees them. */
    size_t count;
};

/* The known caches, as their frameworks would find them, and those of JITLENS_SNAPSHOT_DIRS. */
struct cache_folders caches_find(const struct config *config);

/* Whether this absolute path names the remote's shared folder. It compares only the text, since
 * that folder's server may be frozen. */
bool caches_is_remote(const char *path, const struct config *config);

/* Sets the variables that give JAX and Numba a cache folder, where the user has named none. */
void caches_turn_on(void);

/* The variable that the user must set for the framework to find this cache, or NULL. */
const char *caches_missing_variable(const char *cache);

/* Whether a file or folder of this name is a lock, is unfinished, or is of use only here. */
bool caches_leave_out(const struct cache_folder *folder, const char *name);

/* Whether a file of this name describes its neighbours, and so must appear after them. */
bool caches_is_listing(const char *name);

/* Whether it is a listing that is rewritten in place. The files of such a folder are valid only
 * together, so two versions of the folder must never be mixed. */
bool caches_binds_folder(const char *name);
