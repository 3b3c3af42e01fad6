/* What passes between net_client.c and the program jitlens-net. The request is the program's
 * standard input. Its standard output is the server's answer, followed by a struct net_verdict. */
#pragma once

#include "common/base/buffer.h"

enum net_task {
    NET_HTTP_GET,
    NET_HTTP_PUT,
    NET_REDIS_TLS
};

/* A text that does not apply is NULL. */
struct net_request {
    uint64_t task; /* enum net_task */
    uint64_t timeout_ns;
    const char *ca;   /* A file or a folder of trusted certificates; NULL for the system's. */
    struct view body; /* Of a PUT; for Redis, the encoded commands. */
    struct net_http {
        const char *url;
        const char *headers; /* Each ends with a newline. */
        const char *user, *password;
        const char *signing; /* As for CURLOPT_AWS_SIGV4. Without it, the login is Basic. */
    } http;
    struct net_redis {
        const char *host;
        uint64_t port;
        struct view login; /* Encoded commands that must succeed before `body` is sent. */
        uint64_t login_count, body_count; /* How many commands each holds. */
    } redis;
};

struct net_verdict {
    char reason[32]; /* The name of a reason; empty if the whole answer arrived. */
    uint32_t http_status;
    char detail[256]; /* The library's own words for a failure. */
};

void net_message_pack(const struct net_request *request, struct buffer *message);

/* The request borrows from `message`. False if it is of another version, as after an upgrade. */
bool net_message_unpack(struct view message, struct net_request *request);
