/* A TCP connection for one exchange, under one deadline. It raises no SIGPIPE, is closed on exec,
 * and is never descriptor 0, 1 or 2. */
#pragma once

#include "common/base/reason.h"
#include "common/base/view.h"

#include <sys/stat.h>

struct connection {
    int fd;
    struct stat status;   /* To notice if the host closes `fd` and reuses its number. */
    uint64_t deadline_ns; /* Extended by REMOTE_NS_PER_BYTE for each byte transferred. */
};

/* Call connection_close either way. */
enum reason connection_open(struct connection *connection, const char *host, unsigned port,
                            uint64_t timeout_ns);
void connection_close(struct connection *connection);

enum reason connection_send(struct connection *connection, struct view bytes);

/* Waits for at least one byte. *size goes in as the room at `data`. */
enum reason connection_receive(struct connection *connection, void *data, size_t *size);
