/* Has the program jitlens-net make one request. libcurl and OpenSSL run there and never in a host,
 * which may have other versions of them, and may close their descriptors or fork under their locks.
 * Secrets reach the program on its standard input alone. */
#pragma once

#include "common/remote/backend.h"
#include "common/remote/net_message.h"

struct net_answer {
    unsigned http_status;
    struct buffer bytes; /* An HTTP body, or Redis's encoded replies. */
};

/* `request` gives the time-out, and its CA overrides that of `task`. A refusal by the server is an
 * answer and no failure. The caller releases answer->bytes either way. */
enum reason net_client_ask(const struct remote_request *request, struct net_request task,
                           struct net_answer *answer);
