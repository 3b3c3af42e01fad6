/* The URL of a remote, parsed: SCHEME://[[USER]:PASSWORD@]HOST[:PORT][/PATH], or file:///PATH. */
#pragma once

#include "common/base/buffer.h"

/* All is zero when there is no remote. The address owns its texts, except for `scheme`. */
struct remote_address {
    const char *scheme;
    const struct remote_backend *backend;
    char *user;     /* Or NULL. */
    char *password; /* Or NULL. */
    char *host;     /* NULL for a folder. An IPv6 address has no brackets here. */
    unsigned port;  /* 0 for a folder or a bucket. */
    char *path; /* Empty, or starts with a slash. Only a folder's has its %XX escapes decoded. */
};

/* Also takes a bare absolute path as a folder. Failure leaves *address untouched. */
bool remote_address_parse(struct view text, struct remote_address *address);
void remote_address_release(struct remote_address *address);

/* Whether `text` starts with the scheme of a server, and so may hold a password. */
bool remote_address_is_server(struct view text);

/* Adds the host, the port and the path: all that follows the credentials. */
void remote_address_add_place(const struct remote_address *address, struct buffer *out);

/* Adds the URL, with *** in place of the user and the password. */
void remote_address_show(const struct remote_address *address, struct buffer *out);

static inline bool remote_address_is_set(const struct remote_address *address)
{
    return address->backend != NULL;
}
