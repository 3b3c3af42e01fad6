/* Sends Redis commands over hiredis's TLS, and passes the replies on as they came. */
#include "common/remote/net/tasks.h"
#include "common/remote/net/transfer.h"
#include "common/remote/net/trust.h"

#include <hiredis.h>
#include <hiredis_ssl.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <stdio.h>
#include <sys/param.h>

enum {
    CHUNK_BYTES = 64 * 1024
};

static enum reason explain(struct net_verdict *verdict, enum reason reason, const char *detail)
{
    snprintf(verdict->detail, sizeof(verdict->detail), "%s", detail);
    return reason;
}

/* The SSL object that hiredis would make accepts a trusted certificate for any host's name. */
static SSL *make_verifier(const struct net_request *request)
{
    const char *host = request->redis.host;
    struct trust trust = trust_find(request->ca);
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    if (!context || !SSL_CTX_load_verify_locations(context, trust.file, trust.folder))
        return NULL;
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    /* As for libcurl, an intermediate CA that the user names is enough. */
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
    SSL *ssl = SSL_new(context);
    bool ok = ssl && (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host) ||
                      (SSL_set1_host(ssl, host) && SSL_set_tlsext_host_name(ssl, host)));
    return ok ? ssl : NULL;
}

static enum reason start_tls(redisContext *redis, SSL *ssl, struct net_verdict *verdict)
{
    if (redisInitiateSSL(redis, ssl) == REDIS_OK)
        return REASON_NONE;
    long result = SSL_get_verify_result(ssl);
    return result == X509_V_OK
               ? explain(verdict, REASON_REMOTE_GARBLED, redis->errstr)
               : explain(verdict, REASON_REMOTE_CERTIFICATE, X509_verify_cert_error_string(result));
}

static enum reason send_commands(redisContext *redis, struct view commands)
{
    for (struct cursor in = {.rest = commands}; in.rest.size;) {
        struct view part = cursor_take(&in, MIN(in.rest.size, (size_t)CHUNK_BYTES));
        if (redisAppendFormattedCommand(redis, (const char *)part.data, part.size) != REDIS_OK)
            return REASON_OUT_OF_MEMORY;
        for (int is_done = 0; !is_done;)
            if (redisBufferWrite(redis, &is_done) != REDIS_OK)
                return REASON_REMOTE_UNREACHABLE;
        transfer_count_sent(part.size);
    }
    return REASON_NONE;
}

static enum reason receive_more(redisContext *redis, redisReader *reader)
{
    char chunk[CHUNK_BYTES];
    ssize_t size = redis->funcs->read(redis, chunk, sizeof(chunk));
    if (size < 0)
        return REASON_REMOTE_UNREACHABLE;
    return redisReaderFeed(reader, chunk, (size_t)size) == REDIS_OK
               ? transfer_deliver(view_of(chunk, (size_t)size))
               : REASON_OUT_OF_MEMORY;
}

/* `reader` builds no replies: it gives each one's type in place of its address. */
static enum reason exchange(redisContext *redis, redisReader *reader, struct view commands,
                            uint64_t count, bool *was_refused)
{
    enum reason reason = send_commands(redis, commands);
    while (!reason && count && !*was_refused) {
        void *type = NULL;
        if (redisReaderGetReply(reader, &type) != REDIS_OK)
            return REASON_REMOTE_GARBLED;
        if (type)
            count--;
        else
            reason = receive_more(redis, reader);
        *was_refused = (uintptr_t)type == REDIS_REPLY_ERROR;
    }
    return reason;
}

enum reason task_redis(const struct net_request *request, struct net_verdict *verdict)
{
    const struct net_redis *task = &request->redis;
    SSL *ssl = make_verifier(request);
    if (!ssl)
        return explain(verdict, REASON_REMOTE_CERTIFICATE, "the CA's certificates cannot be read");
    redisReader *reader = redisReaderCreateWithFunctions(NULL);
    redisContext *redis = redisConnect(task->host, (int)task->port);
    if (!reader || !redis)
        return REASON_OUT_OF_MEMORY;
    if (redis->err)
        return explain(verdict, REASON_REMOTE_UNREACHABLE, redis->errstr);
    enum reason reason = start_tls(redis, ssl, verdict);
    if (reason)
        return reason;
    bool was_refused = false;
    reason = exchange(redis, reader, task->login, task->login_count, &was_refused);
    if (!reason && !was_refused)
        reason = exchange(redis, reader, request->body, task->body_count, &was_refused);
    return explain(verdict, reason, redis->errstr);
}
