/* A remote in an S3 bucket, with each value in an object PREFIX/v1/ab/abcd... libcurl signs the
 * requests. Without credentials they go unsigned, which suits a public bucket. */
#include "common/remote/s3.h"

#include "common/base/array.h"
#include "common/base/text.h"
#include "common/remote/http.h"

#define LOWER_CASE_NAME "abcdefghijklmnopqrstuvwxyz0123456789-"

enum {
    MAX_CODE_BYTES = 64
};

static bool consists_of(const char *text, const char *characters)
{
    return text[strspn(text, characters)] == '\0';
}

static bool is_one_word(const char *text)
{
    for (; text && *text; text++)
        if (*text <= ' ' || *text > '~')
            return false;
    return true;
}

static const char *region_of(const struct aws_settings *settings)
{
    return settings->region ? settings->region : "us-east-1";
}

static bool is_region(const char *text)
{
    while (text_is_word_character((uint8_t)*text) || *text == '-')
        text++;
    return !*text;
}

/* A prefix is literal text, as for `aws s3`. A signature covers it in just this encoding. */
static void add_escaped(struct buffer *url, const char *path)
{
    for (const uint8_t *at = (const uint8_t *)path; *at; at++)
        buffer_printf(url, text_is_word_character(*at) || strchr("-.~/", *at) ? "%c" : "%%%02X",
                      *at);
}

static bool parse_endpoint(const struct aws_settings *settings, struct remote_address *endpoint)
{
    const char *region = region_of(settings);
    bool is_china = view_starts_with(view_of_string(region), view_of_string("cn-"));
    struct buffer text = {0};
    if (settings->endpoint)
        buffer_add_string(&text, settings->endpoint);
    else
        buffer_printf(&text, "https://s3.%s.amazonaws.com%s", region, is_china ? ".cn" : "");
    bool ok = !text.failed && remote_address_parse(buffer_view(&text), endpoint) &&
              endpoint->backend == &remote_http_backend && !endpoint->user && !endpoint->password;
    buffer_release(&text);
    return ok;
}

/* Amazon prefers the bucket in the host's name, but its certificate covers only one more label. */
static bool has_bucket_in_host(const char *bucket, const struct aws_settings *settings)
{
    struct view style = view_of_string(settings->addressing_style);
    return consists_of(bucket, LOWER_CASE_NAME) &&
           (settings->endpoint ? text_is_word(style, "virtual") : !text_is_word(style, "path"));
}

const char *s3_add_root_url(const struct remote_address *address,
                            const struct aws_settings *settings, struct buffer *url)
{
    struct remote_address endpoint = {0};
    if (!is_region(region_of(settings)))
        return "AWS_REGION is not the name of a region";
    bool is_valid = parse_endpoint(settings, &endpoint);
    if (is_valid) {
        bool is_in_host = has_bucket_in_host(address->host, settings);
        buffer_printf(url, "%s://", endpoint.scheme);
        if (is_in_host)
            buffer_printf(url, "%s.", address->host);
        remote_address_add_place(&endpoint, url);
        if (!is_in_host)
            buffer_printf(url, "/%s", address->host);
        add_escaped(url, address->path);
    }
    remote_address_release(&endpoint);
    return is_valid ? NULL : "AWS_ENDPOINT_URL is not http://HOST[:PORT] or https://HOST[:PORT]";
}

static const char *check_credentials(const struct aws_settings *settings)
{
    if (!settings->access_key != !settings->secret_key)
        return "only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set";
    return is_one_word(settings->access_key) && is_one_word(settings->session_token)
               ? NULL
               : "AWS_ACCESS_KEY_ID or AWS_SESSION_TOKEN holds a space or a line break";
}

/* The word in the <Code> of an error. The rest of the text may quote a token, so it is not used. */
static struct view error_code(const struct buffer *body)
{
    const char *tag = strstr(buffer_string(body), "<Code>");
    struct view code = view_of(tag ? tag + strlen("<Code>") : "", 0);
    while (code.size < MAX_CODE_BYTES && text_is_word_character(code.data[code.size]))
        code.size++;
    return code;
}

/* S3's statuses do not tell a missing bucket from a missing object, nor bad credentials from a lack
 * of permission. */
static enum reason refine(const struct remote_request *request, enum reason reason,
                          const struct buffer *body)
{
    static const struct {
        const char *code;
        enum reason reason;
    } meanings[] = {{"InvalidAccessKeyId", REASON_REMOTE_PASSWORD},
                    {"SignatureDoesNotMatch", REASON_REMOTE_PASSWORD},
                    {"ExpiredToken", REASON_REMOTE_PASSWORD},
                    {"InvalidToken", REASON_REMOTE_PASSWORD},
                    {"RequestTimeTooSkewed", REASON_REMOTE_PASSWORD},
                    {"NoSuchBucket", REASON_REMOTE_SETTINGS},
                    {"InvalidBucketName", REASON_REMOTE_SETTINGS},
                    {"AuthorizationHeaderMalformed", REASON_REMOTE_SETTINGS},
                    {"IllegalLocationConstraintException", REASON_REMOTE_SETTINGS}};
    struct view code = error_code(body);
    if (code.size)
        remote_explain(request, reason, code);
    for (size_t i = 0; i < ARRAY_COUNT(meanings); i++)
        if (view_equal(code, view_of_string(meanings[i].code)))
            return meanings[i].reason;
    return reason;
}

static enum reason exchange(const struct remote_request *request, struct net_request task,
                            const struct aws_settings *settings, struct buffer *value)
{
    struct buffer headers = {0};
    struct buffer signing = {0};
    if (settings->access_key) {
        /* Entries have their own checksums, so the signature need not hash them again. */
        buffer_add_string(&headers, "x-amz-content-sha256: UNSIGNED-PAYLOAD\n");
        if (settings->session_token)
            buffer_printf(&headers, "x-amz-security-token: %s\n", settings->session_token);
        buffer_printf(&signing, "aws:amz:%s:s3", region_of(settings));
        task.http = (struct net_http){task.http.url, buffer_string(&headers), settings->access_key,
                                      settings->secret_key, buffer_string(&signing)};
    }
    task.ca = settings->ca_bundle;
    enum reason reason = headers.failed || signing.failed ? REASON_OUT_OF_MEMORY
                                                          : http_exchange(request, task, value);
    if (reason)
        reason = refine(request, reason, value);
    if (reason == REASON_REMOTE_REFUSED && !settings->access_key)
        remote_explain(request, reason, view_of_string("no AWS credentials are set"));
    buffer_release(&headers);
    buffer_release(&signing);
    return reason;
}

static enum reason ask(const struct remote_request *request, enum net_task task,
                       struct buffer *value)
{
    struct aws_settings settings;
    struct buffer url = {0};
    enum reason reason = aws_settings_load(request, &settings);
    const char *fault = reason ? NULL : check_credentials(&settings);
    if (!reason && !fault)
        fault = s3_add_root_url(request->address, &settings, &url);
    http_add_entry_path(request, &url);
    if (fault)
        reason = remote_explain(request, REASON_REMOTE_SETTINGS, view_of_string(fault));
    if (!reason && url.failed)
        reason = REASON_OUT_OF_MEMORY;
    if (!reason)
        reason = exchange(request, (struct net_request){task, .http.url = buffer_string(&url)},
                          &settings, value);
    buffer_release(&url);
    aws_settings_release(&settings);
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

/* libcurl resolves "." and ".." in a URL, which could lead into another bucket. */
static bool has_dot_segment(struct view path)
{
    for (struct view segment; text_next_field(&path, '/', &segment);)
        if (view_equal(segment, view_of_string(".")) || view_equal(segment, view_of_string("..")))
            return true;
    return false;
}

/* The host is a bucket's name. The server and the credentials come from the AWS settings. */
static bool accept_bucket(struct remote_address *address)
{
    http_trim_path(address);
    return !address->port && !address->user && !address->password && !strchr(address->host, ':') &&
           !has_dot_segment(view_of_string(address->path));
}

const struct remote_backend remote_s3_backend = {.get = get, .put = put, .accept = accept_bucket};
