/* A remote in Redis or Valkey: parcels under jitlens:v1:KEY, leases under jitlens:v1:lease:KEY.
 * hiredis speaks the protocol. The socket is ours, since its own raises SIGPIPE and survives exec.
 */
#include "common/base/array.h"
#include "common/base/clock.h"
#include "common/cache/connection.h"
#include "common/cache/remote_engine.h"

#include <hiredis/hiredis.h>
#include <stdlib.h>

enum {
    CHUNK_BYTES = 256 * 1024,
    MAX_ANSWER_BYTES = REMOTE_MAX_PARCEL_BYTES + 4096
};

#define ENTRY_NAME "jitlens:v1:%s"
#define LEASE_NAME "jitlens:v1:lease:%s"

/* An ended lease stays for a moment, so that its waiters do not each take it in turn. A waiter
 * shortens a lease to its own time-out, which a live holder undoes. */
static const char take_script[] = "local holder = redis.call('GET', KEYS[1]) "
                                  "if holder == 'finished' then return 2 end "
                                  "if holder and holder ~= ARGV[1] then "
                                  "  local left = redis.call('PTTL', KEYS[1]) "
                                  "  if left < 0 or left > tonumber(ARGV[2]) then "
                                  "    redis.call('PEXPIRE', KEYS[1], ARGV[2]) end "
                                  "  return 0 end "
                                  "redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2]) return 1";
static const char end_script[] = "if redis.call('GET', KEYS[1]) == ARGV[1] then "
                                 "redis.call('SET', KEYS[1], 'finished', 'PX', 2000) end return 0";

struct session {
    struct connection connection;
    redisReader *reader;
    char *chunk;
    size_t received_bytes;
    redisReply *reply;  /* To the latest command. */
    enum reason reason; /* Once set, commands do nothing. */
};

static enum reason receive_more(struct session *session, bool is_first)
{
    size_t size = CHUNK_BYTES;
    enum reason reason = connection_receive(&session->connection, session->chunk, &size);
    session->received_bytes += size;
    /* No command of ours gives an array, whose length hiredis would trust. */
    if (!reason && ((is_first && !strchr("+-:$", *session->chunk)) ||
                    session->received_bytes > MAX_ANSWER_BYTES))
        return REASON_REMOTE_GARBLED;
    if (!reason && redisReaderFeed(session->reader, session->chunk, size) != REDIS_OK)
        return REASON_OUT_OF_MEMORY;
    return reason;
}

static enum reason judge_error(const char *text)
{
    bool is_login = strstr(text, "NOAUTH") || strstr(text, "WRONGPASS") || strstr(text, "password");
    return is_login ? REASON_REMOTE_PASSWORD : REASON_REMOTE_REFUSED;
}

static enum reason read_reply(struct session *session)
{
    void *reply = NULL;
    for (bool is_first = true; !reply; is_first = false) {
        enum reason reason = receive_more(session, is_first);
        if (reason)
            return reason;
        if (redisReaderGetReply(session->reader, &reply) != REDIS_OK)
            return REASON_REMOTE_GARBLED;
    }
    session->reply = reply;
    if (session->reader->pos != session->reader->len)
        return REASON_REMOTE_GARBLED;
    return session->reply->type == REDIS_REPLY_ERROR ? judge_error(session->reply->str)
                                                     : REASON_NONE;
}

/* `format` is that of redisCommand. False after a failure. */
static bool command(struct session *session, const char *format, ...)
{
    if (session->reason)
        return false;
    freeReplyObject(session->reply);
    session->reply = NULL;
    char *request = NULL;
    va_list arguments;
    va_start(arguments, format);
    int size = redisvFormatCommand(&request, format, arguments);
    va_end(arguments);
    session->reason = size < 0
                          ? REASON_OUT_OF_MEMORY
                          : connection_send(&session->connection, view_of(request, (size_t)size));
    redisFreeCommand(request);
    if (!session->reason)
        session->reason = read_reply(session);
    return !session->reason;
}

static void begin(struct session *session, const struct config *config)
{
    const struct remote_address *address = &config->remote;
    *session = (struct session){.reader = redisReaderCreate(), .chunk = malloc(CHUNK_BYTES)};
    session->reason = connection_open(&session->connection, address->host, address->port,
                                      config->remote_timeout_ns);
    if (!session->reader || !session->chunk)
        session->reason = REASON_OUT_OF_MEMORY;
    if (address->password && address->user)
        command(session, "AUTH %s %s", address->user, address->password);
    else if (address->password)
        command(session, "AUTH %s", address->password);
    if (address->database)
        command(session, "SELECT %u", address->database);
}

static enum reason end(struct session *session)
{
    connection_close(&session->connection);
    freeReplyObject(session->reply);
    if (session->reader)
        redisReaderFree(session->reader);
    free(session->chunk);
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

static enum reason get(const struct config *config, struct digest key, struct buffer *parcel)
{
    struct digest_text name = digest_to_text(key);
    struct session session;
    begin(&session, config);
    enum reason reason = command(&session, "GET " ENTRY_NAME, name.text)
                             ? take_value(session.reply, parcel)
                             : session.reason;
    /* The entry is good to use whether or not its life can be extended. */
    if (!reason && config->remote_expiry_ns && remote_is_writable(config))
        command(&session, "PEXPIRE " ENTRY_NAME " %llu", name.text,
                in_ms(config->remote_expiry_ns));
    end(&session);
    return reason;
}

static enum reason put(const struct config *config, struct digest key, struct buffer *parcel)
{
    struct session session;
    begin(&session, config);
    const char *format =
        config->remote_expiry_ns ? "SET " ENTRY_NAME " %b PX %llu" : "SET " ENTRY_NAME " %b";
    if (command(&session, format, digest_to_text(key).text, parcel->data, parcel->size,
                in_ms(config->remote_expiry_ns)) &&
        session.reply->type != REDIS_REPLY_STATUS)
        session.reason = REASON_REMOTE_GARBLED;
    return end(&session);
}

static enum reason lease(const struct config *config, struct digest key, struct digest token,
                         enum lease_state *state)
{
    static const enum lease_state answers[] = {LEASE_TAKEN, LEASE_HELD, LEASE_FINISHED};
    struct session session;
    begin(&session, config);
    if (command(&session, "EVAL %s 1 " LEASE_NAME " %s %llu", take_script, digest_to_text(key).text,
                digest_to_text(token).text, in_ms(config->claim_timeout_ns))) {
        size_t answer = (size_t)session.reply->integer;
        if (session.reply->type == REDIS_REPLY_INTEGER && answer < ARRAY_COUNT(answers))
            *state = answers[answer];
        else
            session.reason = REASON_REMOTE_GARBLED;
    }
    return end(&session);
}

static enum reason end_lease(const struct config *config, struct digest key, struct digest token)
{
    struct session session;
    begin(&session, config);
    command(&session, "EVAL %s 1 " LEASE_NAME " %s", end_script, digest_to_text(key).text,
            digest_to_text(token).text);
    return end(&session);
}

const struct remote_engine remote_redis_engine = {get, put, lease, end_lease};
