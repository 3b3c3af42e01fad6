/* A remote in Redis or Valkey: values under jitlens:v1:KEY, leases under jitlens:v1:lease:KEY.
 * hiredis only encodes and parses, since its own socket raises SIGPIPE and survives exec. Over
 * TLS, jitlens-net carries the encoded commands and replies. */
#include "common/base/array.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/remote/connection.h"
#include "common/remote/net_client.h"

#include <hiredis/hiredis.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    CHUNK_BYTES = 256 * 1024
};

#define ENTRY_NAME "jitlens:v1:%s"
#define LEASE_NAME "jitlens:v1:lease:%s"

/* An ended lease reads "finished" for a moment, so that its waiters do not each take it in turn. A
 * waiter shortens a lease to its own time-out, and a live holder's next renewal extends it again. A
 * value that is not a token is replaced. */
static const char take_script[] =
    "local holder = redis.pcall('GET', KEYS[1]) "
    "if holder == 'finished' then return 2 end "
    "if type(holder) == 'string' and #holder == #ARGV[1] and holder ~= ARGV[1] then "
    "  local left = redis.call('PTTL', KEYS[1]) "
    "  if left < 0 or left > tonumber(ARGV[2]) then "
    "    redis.call('PEXPIRE', KEYS[1], ARGV[2]) end "
    "  return 0 end "
    "redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2]) return 1";
static const char end_script[] = "if redis.call('GET', KEYS[1]) == ARGV[1] then "
                                 "redis.call('SET', KEYS[1], 'finished', 'PX', 2000) end return 0";

/* Commands are queued, and travel together in one round trip. */
struct session {
    const struct remote_request *request;
    bool uses_tls;
    struct connection connection; /* Without TLS. */
    size_t login_bytes;           /* With TLS: how much of `queued` is the login, */
    unsigned login_count;         /* and how many commands that is. */
    redisReader *reader;
    char *chunk;
    struct buffer queued;
    unsigned awaited; /* How many commands have no reply yet. */
    size_t received_bytes;
    redisReply *reply;  /* The latest. */
    enum reason reason; /* Once set, nothing is sent or read. */
};

static enum reason receive_more(struct session *session)
{
    if (session->uses_tls) /* All replies came at once. */
        return REASON_REMOTE_GARBLED;
    size_t size = CHUNK_BYTES;
    enum reason reason = connection_receive(&session->connection, session->chunk, &size);
    session->received_bytes += size;
    if (!reason && session->received_bytes > REMOTE_MAX_ANSWER_BYTES)
        return REASON_REMOTE_GARBLED;
    if (!reason && redisReaderFeed(session->reader, session->chunk, size) != REDIS_OK)
        return REASON_OUT_OF_MEMORY;
    return reason;
}

static enum reason reason_for_error(const char *text)
{
    if (strstr(text, "WRONGTYPE"))
        return REASON_REMOTE_CORRUPT;
    bool is_login = strstr(text, "NOAUTH") || strstr(text, "WRONGPASS") || strstr(text, "password");
    return is_login ? REASON_REMOTE_PASSWORD : REASON_REMOTE_REFUSED;
}

static enum reason read_reply(struct session *session)
{
    redisReader *reader = session->reader;
    freeReplyObject(session->reply);
    session->reply = NULL;
    enum reason reason = reader->pos == reader->len ? receive_more(session) : REASON_NONE;
    /* No command of ours returns an array, and hiredis would allocate any length claimed. */
    if (!reason && !strchr("+-:$", reader->buf[reader->pos]))
        return REASON_REMOTE_GARBLED;
    void *reply = NULL;
    while (!reason && !reply) {
        if (redisReaderGetReply(reader, &reply) != REDIS_OK)
            return REASON_REMOTE_GARBLED;
        reason = reply ? REASON_NONE : receive_more(session);
    }
    session->reply = reply;
    if (reason || (--session->awaited == 0 && reader->pos != reader->len))
        return reason ? reason : REASON_REMOTE_GARBLED;
    return session->reply->type == REDIS_REPLY_ERROR ? reason_for_error(session->reply->str)
                                                     : REASON_NONE;
}

/* `format` is that of redisCommand. */
static void queue(struct session *session, const char *format, ...)
{
    char *command = NULL;
    va_list arguments;
    va_start(arguments, format);
    int size = redisvFormatCommand(&command, format, arguments);
    va_end(arguments);
    if (size > 0)
        buffer_add(&session->queued, view_of(command, (size_t)size));
    redisFreeCommand(command);
    session->awaited++;
    if (!session->reason && (size < 0 || session->queued.failed))
        session->reason = REASON_OUT_OF_MEMORY;
}

/* Also receives the replies, up to the first error, and feeds them to the reader. */
static enum reason send_over_tls(struct session *session)
{
    const struct remote_address *address = session->request->address;
    struct cursor queued = {.rest = buffer_view(&session->queued)};
    struct net_request task = {
        .task = NET_REDIS_TLS,
        .redis = {address->host, address->port, cursor_take(&queued, session->login_bytes),
                  session->login_count, session->awaited - session->login_count}};
    task.body = queued.rest;
    struct net_answer answer;
    enum reason reason = net_client_ask(session->request, task, &answer);
    if (!reason && redisReaderFeed(session->reader, buffer_string(&answer.bytes),
                                   answer.bytes.size) != REDIS_OK)
        reason = REASON_OUT_OF_MEMORY;
    buffer_release(&answer.bytes);
    return reason;
}

/* Sends what is queued, and reads all replies but the last `unread`. False after a failure. */
static bool exchange(struct session *session, unsigned unread)
{
    if (!session->reason && session->queued.size)
        session->reason = session->uses_tls ? send_over_tls(session)
                                            : connection_send(&session->connection,
                                                              buffer_view(&session->queued));
    buffer_truncate(&session->queued, 0);
    while (!session->reason && session->awaited > unread)
        session->reason = read_reply(session);
    return !session->reason;
}

/* Redis runs a command even if the AUTH or SELECT before it failed. So until they have worked once
 * in this process, we wait for their replies before we send the command. jitlens-net always
 * waits for them. */
static void begin(struct session *session, const struct remote_request *request)
{
    static atomic_bool login_works;
    const struct remote_address *address = request->address;
    *session = (struct session){.request = request,
                                .uses_tls = strcmp(address->scheme, "rediss") == 0,
                                .connection.fd = -1,
                                .reader = redisReaderCreate(),
                                .chunk = malloc(CHUNK_BYTES)};
    if (!session->uses_tls)
        session->reason = connection_open(&session->connection, address->host, address->port,
                                          request->timeout_ns);
    if (!session->reader || !session->chunk)
        session->reason = REASON_OUT_OF_MEMORY;
    if (address->user) /* A user with `nopass` takes any password. */
        queue(session, "AUTH %s %s", address->user, address->password ? address->password : "");
    else if (address->password)
        queue(session, "AUTH %s", address->password);
    if (*address->path)
        queue(session, "SELECT %s", address->path + 1);
    session->login_bytes = session->queued.size;
    session->login_count = session->awaited;
    if (!session->uses_tls && !login_works)
        login_works = exchange(session, 0);
}

static enum reason end(struct session *session)
{
    connection_close(&session->connection);
    freeReplyObject(session->reply);
    if (session->reader)
        redisReaderFree(session->reader);
    free(session->chunk);
    buffer_release(&session->queued);
    return session->reason;
}

static unsigned long long in_ms(uint64_t duration_ns)
{
    return duration_ns / NS_PER_MS;
}

static enum reason take_value(const redisReply *reply, struct buffer *value)
{
    if (reply->type != REDIS_REPLY_STRING)
        return reply->type == REDIS_REPLY_NIL ? REASON_NOT_CACHED : REASON_REMOTE_GARBLED;
    buffer_add(value, view_of(reply->str, reply->len));
    return value->failed ? REASON_OUT_OF_MEMORY : REASON_NONE;
}

static enum reason get(const struct remote_request *request, struct buffer *value)
{
    struct digest_text name = digest_to_text(request->key);
    struct session session;
    begin(&session, request);
    bool extends_life = request->expiry_ns != 0;
    queue(&session, "GET " ENTRY_NAME, name.text);
    if (extends_life)
        queue(&session, "PEXPIRE " ENTRY_NAME " %llu", name.text, in_ms(request->expiry_ns));
    enum reason reason =
        exchange(&session, extends_life) ? take_value(session.reply, value) : session.reason;
    /* The value is usable even if PEXPIRE fails. */
    if (!reason || reason == REASON_NOT_CACHED)
        exchange(&session, 0);
    return end(&session) == REASON_REMOTE_GARBLED ? REASON_REMOTE_GARBLED : reason;
}

static enum reason put(const struct remote_request *request, struct buffer *value)
{
    struct session session;
    begin(&session, request);
    const char *format =
        request->expiry_ns ? "SET " ENTRY_NAME " %b PX %llu" : "SET " ENTRY_NAME " %b";
    queue(&session, format, digest_to_text(request->key).text, value->data, value->size,
          in_ms(request->expiry_ns));
    buffer_release(value);
    if (exchange(&session, 0) && session.reply->type != REDIS_REPLY_STATUS)
        session.reason = REASON_REMOTE_GARBLED;
    return end(&session);
}

static enum reason lease(const struct remote_request *request, enum lease_state *state)
{
    static const enum lease_state answers[] = {LEASE_TAKEN, LEASE_HELD, LEASE_FINISHED};
    struct session session;
    begin(&session, request);
    queue(&session, "EVAL %s 1 " LEASE_NAME " %s %llu", take_script,
          digest_to_text(request->key).text, digest_to_text(request->token).text,
          in_ms(request->lease_ns));
    if (exchange(&session, 0)) {
        size_t answer = (size_t)session.reply->integer;
        if (session.reply->type == REDIS_REPLY_INTEGER && answer < ARRAY_COUNT(answers))
            *state = answers[answer];
        else
            session.reason = REASON_REMOTE_GARBLED;
    }
    return end(&session);
}

static enum reason end_lease(const struct remote_request *request)
{
    struct session session;
    begin(&session, request);
    queue(&session, "EVAL %s 1 " LEASE_NAME " %s", end_script, digest_to_text(request->key).text,
          digest_to_text(request->token).text);
    exchange(&session, session.awaited); /* No reply could change what happens next. */
    return end(&session);
}

/* The path is the number of a database. It is left empty for 0, the default. */
static bool accept_database(struct remote_address *address)
{
    size_t length = strlen(address->path);
    uint64_t database = 0;
    if (length > 1 && !text_parse_u64(view_of_string(address->path + 1), &database))
        return false;
    snprintf(address->path, database ? length + 1 : 1, "/%u", (unsigned)database);
    return database <= UINT16_MAX;
}

const struct remote_backend remote_redis_backend = {get, put, lease, end_lease,
                                                    .accept = accept_database};
