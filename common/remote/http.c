/* A remote on a web server that answers GET and PUT, with each value at URL/v1/ab/abcd... */
#include "common/remote/http.h"

void http_trim_path(struct remote_address *address)
{
    for (size_t length = strlen(address->path); length && address->path[length - 1] == '/';)
        address->path[--length] = '\0';
}

void http_add_entry_path(const struct remote_request *request, struct buffer *url)
{
    buffer_printf(url, "/v1/%02x/%s", request->key.bytes[0], digest_to_text(request->key).text);
}

/* A 403, a 413 or a 507 may concern only writes or only this value, so it is a refusal, after which
 * the remote is still asked. */
static enum reason reason_for_status(unsigned status, bool is_get)
{
    if (status == 200 || (!is_get && status / 100 == 2))
        return REASON_NONE;
    if (is_get && (status == 404 || status == 410))
        return REASON_NOT_CACHED;
    if (status == 401)
        return REASON_REMOTE_PASSWORD;
    if (status == 429 || (status / 100 == 5 && status != 501 && status != 507))
        return REASON_REMOTE_BUSY;
    if (status / 100 == 3)
        return REASON_REMOTE_REDIRECT;
    return status >= 400 ? REASON_REMOTE_REFUSED : REASON_REMOTE_GARBLED;
}

enum reason http_exchange(const struct remote_request *request, struct net_request task,
                          struct buffer *value)
{
    struct net_answer answer;
    task.body = buffer_view(value);
    enum reason reason = net_client_ask(request, task, &answer);
    buffer_release(value);
    *value = answer.bytes;
    if (reason)
        return reason;
    if (request->detail)
        buffer_printf(request->detail, "HTTP %u", answer.http_status);
    return reason_for_status(answer.http_status, task.task == NET_HTTP_GET);
}

static enum reason ask(const struct remote_request *request, enum net_task task,
                       struct buffer *value)
{
    const struct remote_address *address = request->address;
    struct buffer url = {0};
    struct buffer headers = {0};
    struct net_http http = {0};
    buffer_printf(&url, "%s://", address->scheme);
    remote_address_add_place(address, &url);
    http_add_entry_path(request, &url);
    if (address->user || address->password) {
        http.user = address->user ? address->user : "";
        http.password = address->password;
    } else if (request->bearer_token) {
        buffer_printf(&headers, "Authorization: Bearer %s\n", request->bearer_token);
    }
    http.url = buffer_string(&url);
    http.headers = buffer_string(&headers);
    enum reason reason =
        url.failed || headers.failed
            ? REASON_OUT_OF_MEMORY
            : http_exchange(request, (struct net_request){task, .http = http}, value);
    buffer_release(&url);
    buffer_release(&headers);
    return reason;
}

static enum reason get(const struct remote_request *request, struct buffer *value)
{
    return ask(request, NET_HTTP_GET, value);
}

static enum reason put(const struct remote_request *request, struct buffer *value)
{
    return ask(request, NET_HTTP_PUT, value);
}

/* A value's name could not follow a query or a fragment, and a query often holds a secret. */
static bool accept_path(struct remote_address *address)
{
    http_trim_path(address);
    for (const char *at = address->path; *at; at++)
        if (*at <= ' ' || *at > '~' || *at == '?' || *at == '#')
            return false;
    return true;
}

const struct remote_backend remote_http_backend = {.get = get, .put = put, .accept = accept_path};
