#include "common/remote/address.h"

#include "common/base/array.h"
#include "common/base/text.h"
#include "common/host/folders.h"
#include "common/remote/backend.h"

#include <ctype.h>
#include <stdlib.h>

enum form {
    FORM_folder,
    FORM_server,
    FORM_web
};

#define AS_ROW(backend, name, alias, form, port, rest) \
    {name, alias, FORM_##form, port, &remote_##backend##_backend},
static const struct scheme {
    const char *name, *alias;
    enum form form;
    unsigned port;
    const struct remote_backend *backend;
} schemes[] = {REMOTE_SCHEMES(AS_ROW)};

/* Takes "SCHEME://" off *text. NULL, with *text unchanged, if no known scheme starts it. */
static const struct scheme *take_scheme(struct view *text)
{
    struct cursor in = {.rest = *text};
    struct view name = {0};
    text_next_field(&in.rest, ':', &name);
    if (!view_equal(cursor_take(&in, 2), view_of_string("//")))
        return NULL;
    for (const struct scheme *each = schemes; each < schemes + ARRAY_COUNT(schemes); each++) {
        if (text_is_word(name, each->name) || (each->alias && text_is_word(name, each->alias))) {
            *text = in.rest;
            return each;
        }
    }
    return NULL;
}

/* A % that starts no escape stands for itself. */
static char *unescape(struct view text)
{
    struct buffer plain = {0};
    buffer_reserve(&plain, text.size + 1);
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (byte == '%' && i + 2 < text.size && isxdigit(text.data[i + 1]) &&
            isxdigit(text.data[i + 2])) {
            const char digits[] = {(char)text.data[i + 1], (char)text.data[i + 2], '\0'};
            byte = (uint8_t)strtoul(digits, NULL, 16);
            i += 2;
        }
        buffer_add(&plain, view_of(&byte, 1));
    }
    char *result = plain.failed ? NULL : strdup(buffer_string(&plain));
    buffer_release(&plain);
    return result;
}

/* Leaves in *text what precedes the last `separator`, and gives what follows it. */
static bool split_at_last(struct view *text, char separator, struct view *after)
{
    const uint8_t *found = text->size ? memrchr(text->data, separator, text->size) : NULL;
    if (!found)
        return false;
    size_t length = (size_t)(found - text->data);
    *after = view_of(found + 1, text->size - length - 1);
    text->size = length;
    return true;
}

/* As for redis-cli, a lone word is the password. */
static bool parse_credentials(struct view text, struct remote_address *address)
{
    struct view user = {0};
    if (view_contains(text, view_of_string(":")))
        text_next_field(&text, ':', &user);
    return (!user.size || (address->user = unescape(user))) &&
           (!text.size || (address->password = unescape(text)));
}

static bool parse_host(struct view text, struct remote_address *address)
{
    struct view digits;
    uint64_t port = address->port;
    if (text.size && text.data[text.size - 1] != ']' && split_at_last(&text, ':', &digits) &&
        (!text_parse_u64(digits, &port) || !port))
        return false;
    address->port = (unsigned)port;
    bool has_brackets = text.size > 2 && text.data[0] == '[' && text.data[text.size - 1] == ']';
    if (has_brackets)
        text = view_of(text.data + 1, text.size - 2);
    for (size_t i = 0; i < text.size; i++)
        if (!isalnum(text.data[i]) && !strchr(has_brackets ? ":.%" : ".-_", text.data[i]))
            return false;
    return text.size && port <= UINT16_MAX &&
           (address->host = strndup((const char *)text.data, text.size));
}

/* The credentials end at the last @, since people leave @ and / in a password unescaped. */
static bool parse_server(struct view text, struct remote_address *address)
{
    struct view place = text;
    if (split_at_last(&text, '@', &place) && !parse_credentials(text, address))
        return false;
    struct view rest = place;
    struct view host = {0};
    text_next_field(&rest, '/', &host);
    return parse_host(host, address) &&
           (address->path = strndup((const char *)place.data + host.size, place.size - host.size));
}

/* An @ after the first slash could end a password or lie in the path, and the two readings name
 * different hosts. So it is refused. */
static bool parse_web(struct view text, struct remote_address *address)
{
    struct view path = text;
    struct view server;
    text_next_field(&path, '/', &server);
    return !view_contains(path, view_of_string("@")) && parse_server(text, address);
}

static bool parse_folder(struct view text, bool is_url, struct remote_address *address)
{
    if (!view_starts_with(text, view_of_string("/")) &&
        !view_starts_with(text, view_of_string("~/")))
        return false;
    char *unescaped = is_url ? unescape(text) : NULL;
    if (!is_url || unescaped)
        address->path = folders_absolute(is_url ? view_of_string(unescaped) : text);
    free(unescaped);
    return address->path != NULL;
}

bool remote_address_is_server(struct view text)
{
    const struct scheme *scheme = take_scheme(&text);
    return scheme && scheme->form != FORM_folder;
}

bool remote_address_parse(struct view text, struct remote_address *address)
{
    const struct scheme *named = take_scheme(&text);
    const struct scheme *scheme = named ? named : &schemes[0];
    struct remote_address parsed = {scheme->name, scheme->backend, .port = scheme->port};
    bool ok = scheme->form == FORM_folder ? parse_folder(text, named, &parsed)
              : scheme->form == FORM_web  ? parse_web(text, &parsed)
                                          : parse_server(text, &parsed);
    ok = ok && (!parsed.backend->accept || parsed.backend->accept(&parsed));
    if (ok)
        *address = parsed;
    else
        remote_address_release(&parsed);
    return ok;
}

void remote_address_add_place(const struct remote_address *address, struct buffer *out)
{
    if (address->host)
        buffer_printf(out, strchr(address->host, ':') ? "[%s]" : "%s", address->host);
    if (address->port)
        buffer_printf(out, ":%u", address->port);
    buffer_add_string(out, address->path);
}

void remote_address_show(const struct remote_address *address, struct buffer *out)
{
    if (!remote_address_is_set(address))
        return;
    buffer_printf(out, "%s://%s", address->scheme,
                  address->user || address->password ? "***@" : "");
    remote_address_add_place(address, out);
}

void remote_address_release(struct remote_address *address)
{
    free(address->user);
    free(address->password);
    free(address->host);
    free(address->path);
    *address = (struct remote_address){0};
}
