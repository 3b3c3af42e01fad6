/* A TCP connection for one exchange, under one deadline. It raises no SIGPIPE, is closed on exec,
 * and is never descriptor 0, 1 or 2. */
#pragma once

#include "common/base/reason.h"
#include "common/base/view.h"

#include <sys/stat.h>

struct connection {
    int fd;
    struct stat
        status; /* Another thread of the host may close it during a wait, and reuse the number. */
    uint64_t deadline_ns; /* Each byte that passes moves it a little. */
};

/* Call connection_close either way. */
enum reason connection_open(struct connection *connection, const char *host, unsigned port,
                            uint64_t timeout_ns);
void connection_close(struct connection *connection);

enum reason connection_send(struct connection *connection, struct view bytes);

/* Waits for at least one byte. *size goes in as the room at `data`. */
enum reason connection_receive(struct connection *connection, void *data, size_t *size);
