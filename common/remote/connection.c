#include "common/remote/connection.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/host/fork.h"
#include "common/host/thread.h"
#include "common/remote/backend.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

struct lookup {
    struct timed_call call;
    struct addrinfo *addresses;
    char port[8];
    char host[];
};

static int resolve(struct lookup *lookup, int flags)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV | flags};
    return getaddrinfo(lookup->host, lookup->port, &hints, &lookup->addresses);
}

static void resolve_name(struct timed_call *call)
{
    resolve((struct lookup *)call, 0);
}

/* A name server can take half a minute to fail, so the look-up is a timed call. Forks wait for it,
 * since the resolver opens libraries and holds locks that a child could not release. */
static bool resolve_in_time(struct lookup *lookup, uint64_t timeout_ns)
{
    fork_hold();
    bool is_in_time = timed_call_run(&lookup->call, timeout_ns);
    fork_allow();
    return is_in_time;
}

static void release_lookup(struct timed_call *call)
{
    struct lookup *lookup = (struct lookup *)call;
    if (lookup->addresses)
        freeaddrinfo(lookup->addresses);
    free(lookup);
}

static enum reason wait_for(const struct connection *connection, short events)
{
    for (uint64_t now_ns; (now_ns = clock_monotonic_ns()) < connection->deadline_ns;) {
        uint64_t left_ms = (connection->deadline_ns - now_ns) / NS_PER_MS + 1;
        struct pollfd watched = {.fd = connection->fd, .events = events};
        int count = poll(&watched, 1, left_ms < 1000 ? (int)left_ms : 1000);
        if (!file_is_still(connection->fd, &connection->status))
            return REASON_REMOTE_UNREACHABLE;
        if (count > 0)
            return REASON_NONE;
        if (count < 0 && errno != EINTR)
            return REASON_REMOTE_UNREACHABLE;
    }
    return REASON_REMOTE_TIMEOUT;
}

static enum reason connect_to(struct connection *connection, const struct addrinfo *address)
{
    connection->fd = file_move_above_stdio(
        socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (connection->fd < 0 || fstat(connection->fd, &connection->status) != 0 ||
        (connect(connection->fd, address->ai_addr, address->ai_addrlen) != 0 &&
         errno != EINPROGRESS))
        return REASON_REMOTE_UNREACHABLE;
    setsockopt(connection->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    enum reason reason = wait_for(connection, POLLOUT);
    int error = 0;
    if (!reason)
        getsockopt(connection->fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof(error)});
    return error ? REASON_REMOTE_UNREACHABLE : reason;
}

static enum reason connect_to_any(struct connection *connection, const struct addrinfo *address)
{
    enum reason reason = REASON_REMOTE_UNREACHABLE;
    for (; address && reason == REASON_REMOTE_UNREACHABLE; address = address->ai_next) {
        connection_close(connection);
        reason = connect_to(connection, address);
    }
    return reason;
}

enum reason connection_open(struct connection *connection, const char *host, unsigned port,
                            uint64_t timeout_ns)
{
    *connection = (struct connection){.fd = -1, .deadline_ns = clock_monotonic_ns() + timeout_ns};
    struct lookup *lookup = calloc(1, sizeof(*lookup) + strlen(host) + 1);
    if (!lookup)
        return REASON_OUT_OF_MEMORY;
    lookup->call.work = resolve_name;
    lookup->call.release = release_lookup;
    memcpy(lookup->host, host, strlen(host) + 1);
    snprintf(lookup->port, sizeof(lookup->port), "%hu", (unsigned short)port);
    bool is_numeric = resolve(lookup, AI_NUMERICHOST) == 0;
    enum reason reason = is_numeric || resolve_in_time(lookup, timeout_ns)
                             ? connect_to_any(connection, lookup->addresses)
                             : REASON_REMOTE_TIMEOUT;
    (is_numeric ? release_lookup : timed_call_drop)(&lookup->call);
    return reason;
}

void connection_close(struct connection *connection)
{
    file_close_if_same(connection->fd, &connection->status);
    connection->fd = -1;
}

/* Handles the result of a send or a recv: extends the deadline, or waits until it can go on. */
static enum reason account(struct connection *connection, ssize_t count, short awaited)
{
    if (count > 0) {
        connection->deadline_ns += (uint64_t)count * REMOTE_NS_PER_BYTE;
        return clock_monotonic_ns() < connection->deadline_ns ? REASON_NONE : REASON_REMOTE_TIMEOUT;
    }
    bool is_early = count < 0 && (errno == EAGAIN || errno == EINTR);
    return is_early ? wait_for(connection, awaited) : REASON_REMOTE_UNREACHABLE;
}

enum reason connection_send(struct connection *connection, struct view bytes)
{
    enum reason reason = REASON_NONE;
    for (size_t done = 0; !reason && done < bytes.size;) {
        ssize_t count = send(connection->fd, bytes.data + done, bytes.size - done, MSG_NOSIGNAL);
        reason = account(connection, count, POLLOUT);
        done += count > 0 ? (size_t)count : 0;
    }
    return reason;
}

enum reason connection_receive(struct connection *connection, void *data, size_t *size)
{
    ssize_t count = 0;
    enum reason reason = REASON_NONE;
    while (!reason && count <= 0) {
        count = recv(connection->fd, data, *size, 0);
        reason = account(connection, count, POLLIN);
    }
    *size = reason ? 0 : (size_t)count;
    return reason;
}
