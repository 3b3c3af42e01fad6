#include "common/remote/net_message.h"

enum {
    FORMAT_VERSION = 1
};

/* Packs into `out` if that is set, and otherwise unpacks from `in`. */
struct codec {
    struct buffer *out;
    struct cursor in;
};

static void code_number(struct codec *codec, uint64_t *number)
{
    if (codec->out)
        buffer_add_u64(codec->out, *number);
    else
        *number = cursor_u64(&codec->in);
}

static void code_bytes(struct codec *codec, struct view *bytes)
{
    if (codec->out)
        buffer_add_sized(codec->out, *bytes);
    else
        *bytes = cursor_sized(&codec->in);
}

/* A text travels with its NUL, and NULL travels as no bytes. */
static void code_text(struct codec *codec, const char **text)
{
    struct view bytes = view_of(*text, *text ? strlen(*text) + 1 : 0);
    code_bytes(codec, &bytes);
    *text = bytes.size && !bytes.data[bytes.size - 1] ? (const char *)bytes.data : NULL;
}

static bool code_request(struct codec *codec, struct net_request *request)
{
    uint64_t version = FORMAT_VERSION;
    code_number(codec, &version);
    code_number(codec, &request->task);
    code_number(codec, &request->timeout_ns);
    code_text(codec, &request->ca);
    code_text(codec, &request->http.url);
    code_text(codec, &request->http.headers);
    code_text(codec, &request->http.user);
    code_text(codec, &request->http.password);
    code_text(codec, &request->http.signing);
    code_text(codec, &request->redis.host);
    code_number(codec, &request->redis.port);
    code_bytes(codec, &request->redis.login);
    code_number(codec, &request->redis.login_count);
    code_number(codec, &request->redis.body_count);
    code_bytes(codec, &request->body);
    return version == FORMAT_VERSION && !codec->in.failed;
}

void net_message_pack(const struct net_request *request, struct buffer *message)
{
    struct net_request copy = *request;
    code_request(&(struct codec){.out = message}, &copy);
}

bool net_message_unpack(struct view message, struct net_request *request)
{
    *request = (struct net_request){0};
    return code_request(&(struct codec){.in.rest = message}, request);
}
