/* What the remotes that speak HTTP share. */
#pragma once

#include "common/remote/net_client.h"

/* For a back end's `accept`: drops the slashes that end the address's path. */
void http_trim_path(struct remote_address *address);

/* Adds the path of the request's value below a remote's root. A shared folder has the same. */
void http_add_entry_path(const struct remote_request *request, struct buffer *url);

/* Makes a GET into *value, or a PUT of it, and gives the meaning of the answer's status. After an
 * error status, *value holds the server's explanation. */
enum reason http_exchange(const struct remote_request *request, struct net_request task,
                          struct buffer *value);
