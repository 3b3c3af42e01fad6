/* What the kinds of remote have in common. Private to remote.c and its engines. */
#pragma once

#include "common/cache/remote.h"

enum {
    REMOTE_MAX_PARCEL_BYTES = 512 * 1024 * 1024, /* Redis's own limit. */
    REMOTE_NS_PER_BYTE = 100 /* A transfer extends its deadline as if it ran at 10 MB/s. */
};

struct remote_engine {
    /* Fills an empty *parcel, which the caller releases either way. */
    enum reason (*get)(const struct config *config, struct digest key, struct buffer *parcel);
    /* May take over *parcel, and leave it empty. */
    enum reason (*put)(const struct config *config, struct digest key, struct buffer *parcel);
    /* NULL where there are no leases. */
    enum reason (*lease)(const struct config *config, struct digest key, struct digest token,
                         enum lease_state *state);
    enum reason (*end_lease)(const struct config *config, struct digest key, struct digest token);
};

extern const struct remote_engine remote_folder_engine;
extern const struct remote_engine remote_redis_engine;
