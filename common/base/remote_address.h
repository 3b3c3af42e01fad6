/* Where the remote tier is: file:///FOLDER, or redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]. */
#pragma once

#include "common/base/buffer.h"

/* All is zero when there is no remote. Each text is owned. */
struct remote_address {
    char *folder; /* Absolute. NULL for Redis, which has the rest. */
    char *host;
    unsigned port;
    unsigned database;
    char *user;     /* Or NULL. */
    char *password; /* Or NULL. */
};

/* Also takes valkey://, a bare absolute path, and %XX escapes. Failure leaves *address untouched.
 */
bool remote_address_parse(struct view text, struct remote_address *address);

/* Whether it starts as the URL of a server does. */
bool remote_address_is_server(struct view text);

/* As a URL, without the password. */
void remote_address_show(const struct remote_address *address, struct buffer *out);

void remote_address_release(struct remote_address *address);

static inline bool remote_address_is_set(const struct remote_address *address)
{
    return address->folder || address->host;
}
