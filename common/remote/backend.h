/* What a kind of remote must provide: values of bytes, stored under keys. A back end knows nothing
 * of entries, signatures or back-off, which are in common/cache/remote_tier.c.
 *
 * Its functions run on the application's threads. Each must end within the request's time-out,
 * leave no descriptor open and raise no signal. They fail with the REASON_REMOTE_* reasons. */
#pragma once

#include "common/base/digest.h"
#include "common/base/reason.h"
#include "common/remote/address.h"
#include "common/remote/schemes.h"

enum {
    REMOTE_MAX_VALUE_BYTES = 512 * 1024 * 1024, /* Redis's own limit. */
    REMOTE_MAX_ANSWER_BYTES = REMOTE_MAX_VALUE_BYTES + 4096,
    REMOTE_NS_PER_BYTE = 100 /* A transfer extends its deadline as if it ran at 10 MB/s. */
};

struct remote_request {
    const struct remote_address *address;
    struct digest key;
    uint64_t timeout_ns;
    uint64_t expiry_ns;       /* A put or a get keeps the value for this long. 0 sets no expiry. */
    struct digest token;      /* Identifies the holder of a lease. */
    uint64_t lease_ns;        /* How long a lease lasts unless it is renewed. */
    const char *ca;           /* JITLENS_REMOTE_CA, or NULL. */
    const char *bearer_token; /* JITLENS_REMOTE_TOKEN, or NULL. */
    struct buffer *detail;    /* Or NULL. It takes what a reason cannot say, and never a secret. */
};

/* Adds `words` to the request's detail, if it wants one, and gives `reason`. */
static inline enum reason remote_explain(const struct remote_request *request, enum reason reason,
                                         struct view words)
{
    if (request->detail && words.size) {
        buffer_add_string(request->detail, request->detail->size ? ", " : "");
        buffer_add(request->detail, words);
    }
    return reason;
}

/* A lease is the right to compile a key, which one machine holds at a time. */
enum lease_state {
    LEASE_UNAVAILABLE, /* This remote has no leases, or the request failed. */
    LEASE_HELD,        /* By the caller. */
    LEASE_TAKEN,       /* By someone else. */
    LEASE_FINISHED     /* Its holder ended it a moment ago. */
};

/* Only `get` and `put` are required. */
struct remote_backend {
    /* Fills an empty *value, which the caller releases either way. REASON_NOT_CACHED if absent. */
    enum reason (*get)(const struct remote_request *request, struct buffer *value);
    /* May take over *value, and leave it empty. */
    enum reason (*put)(const struct remote_request *request, struct buffer *value);
    /* Takes or renews the lease. */
    enum reason (*lease)(const struct remote_request *request, enum lease_state *state);
    enum reason (*end_lease)(const struct remote_request *request);
    /* Whether a freshly parsed address suits this back end, which may normalise it. */
    bool (*accept)(struct remote_address *address);
    /* For `jitlens doctor`: the remedy for a fault that a get does not explain, or NULL. */
    const char *(*advise)(const struct remote_address *address);
};

#define REMOTE_DECLARE(backend, ...) extern const struct remote_backend remote_##backend##_backend;
REMOTE_SCHEMES(REMOTE_DECLARE) // NOLINT(readability-redundant-declaration): rows share back ends.
