/* What kind of filesystem holds a path. Safe in a host. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct filesystem {
    char
        name[24]; /* Such as "ext4", "nfs" or "fuse.sshfs"; else its type number, in hexadecimal. */
    bool is_network;
    bool is_memory; /* Its content goes when the machine or the container stops. */
    uint64_t free_bytes;
};

/* Describes the filesystem of `path`, or of its nearest ancestor that exists, by statfs. For FUSE
 * it also reads the mount table, and takes any kind not known to be local for a network one.
 * False if there is no answer. Keeps errno. */
bool filesystem_of(const char *path, struct filesystem *filesystem);

/* The same from statfs's f_type, less the free space. `mount_type` is the mount table's name for a
 * FUSE filesystem, or NULL. */
struct filesystem filesystem_classify(uint32_t type, const char *mount_type);
