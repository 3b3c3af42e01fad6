/* What kind of filesystem holds a path. Safe in a host. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct filesystem {
    char name[24]; /* Such as "ext4" or "fuse.sshfs"; else its type number in hexadecimal. */
    bool is_network;
    bool is_memory; /* Its content goes when the machine or the container stops. */
    uint64_t free_bytes;
};

/* Describes the filesystem of `path`, or of its nearest ancestor that exists. A FUSE filesystem
 * counts as a network one unless its type is known to be local. False on failure. Keeps errno. */
bool filesystem_of(const char *path, struct filesystem *filesystem);
