/* One GET or PUT, by libcurl. It follows no redirect and uses no proxy. */
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/remote/net/tasks.h"
#include "common/remote/net/transfer.h"
#include "common/remote/net/trust.h"

#include <curl/curl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

_Static_assert(sizeof(((struct net_verdict *)0)->detail) >= CURL_ERROR_SIZE, "libcurl fills it");

static size_t give_body(char *out, size_t size, size_t count, void *context)
{
    struct cursor *body = context;
    struct view part = cursor_take(body, MIN(size * count, body->rest.size));
    if (part.size)
        memcpy(out, part.data, part.size);
    transfer_count_sent(part.size);
    return part.size;
}

static size_t take_body(char *data, size_t size, size_t count, void *context)
{
    enum reason *failure = context;
    *failure = transfer_deliver(view_of(data, size * count));
    return *failure ? 0 : size * count;
}

static struct curl_slist *list_headers(const char *lines)
{
    struct curl_slist *list = NULL;
    struct view rest = view_of_string(lines);
    for (struct view line; text_next_field(&rest, '\n', &line);) {
        char *header = strndup((const char *)line.data, line.size);
        list = header ? curl_slist_append(list, header) : list;
        free(header);
    }
    return list;
}

static void set_server(CURL *curl, const struct net_request *request)
{
    struct trust trust = trust_find(request->ca);
    curl_easy_setopt(curl, CURLOPT_URL, request->http.url);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    curl_easy_setopt(curl, CURLOPT_CAINFO, trust.file);
    curl_easy_setopt(curl, CURLOPT_CAPATH, trust.folder);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
}

static void set_headers(CURL *curl, const struct net_http *http)
{
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "jitlens/" JITLENS_VERSION);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, list_headers(http->headers));
    if (http->user) {
        curl_easy_setopt(curl, CURLOPT_USERNAME, http->user);
        curl_easy_setopt(curl, CURLOPT_PASSWORD, http->password);
    }
    if (http->signing)
        curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, http->signing);
}

static void set_upload(CURL *curl, struct cursor *body, uint64_t timeout_ns)
{
    curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)body->rest.size);
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, give_body);
    curl_easy_setopt(curl, CURLOPT_READDATA, body);
    /* libcurl asks leave to send a large body. A server that ignores that must not time out. */
    curl_easy_setopt(curl, CURLOPT_EXPECT_100_TIMEOUT_MS,
                     (long)(MIN(timeout_ns, NS_PER_S) / 4 / NS_PER_MS));
}

static enum reason reason_for(CURLcode code)
{
    switch (code) {
    case CURLE_OK:
        return REASON_NONE;
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
        return REASON_REMOTE_CERTIFICATE;
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_WEIRD_SERVER_REPLY:
        return REASON_REMOTE_GARBLED;
    case CURLE_OPERATION_TIMEDOUT:
        return REASON_REMOTE_TIMEOUT;
    default:
        return REASON_REMOTE_UNREACHABLE;
    }
}

enum reason task_http(const struct net_request *request, struct net_verdict *verdict)
{
    /* Earlier versions leave the x-amz headers out of the signature, which S3 then rejects. */
    if (request->http.signing && !CURL_AT_LEAST_VERSION(7, 87, 0)) {
        snprintf(verdict->detail, sizeof(verdict->detail),
                 "S3 needs a build with libcurl 7.87 or later");
        return REASON_REMOTE_NO_CLIENT;
    }
    CURL *curl = curl_easy_init();
    if (!curl)
        return REASON_OUT_OF_MEMORY;
    enum reason failure = REASON_NONE;
    struct cursor body = {.rest = request->body};
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, verdict->detail);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &failure);
    set_server(curl, request);
    set_headers(curl, &request->http);
    if (request->task == NET_HTTP_PUT)
        set_upload(curl, &body, request->timeout_ns);
    CURLcode code = curl_easy_perform(curl);
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    verdict->http_status = (uint32_t)status;
    return failure ? failure : reason_for(code);
}
