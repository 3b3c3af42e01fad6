#include "common/base/remote_address.h"

#include "common/base/folders.h"
#include "common/base/text.h"

#include <ctype.h>
#include <stdlib.h>

enum {
    REDIS_PORT = 6379
};

static bool take_scheme(struct view *text, const char *scheme)
{
    struct cursor in = {.rest = *text};
    if (!text_is_word(cursor_take(&in, strlen(scheme)), scheme))
        return false;
    *text = in.rest;
    return true;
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

static bool parse_number(struct view text, unsigned *number)
{
    uint64_t value = 0;
    bool ok = text_parse_u64(text, &value) && value <= UINT16_MAX;
    *number = (unsigned)value;
    return ok;
}

static bool parse_host(struct view text, struct remote_address *address)
{
    struct view port;
    address->port = REDIS_PORT;
    if (text.size && text.data[text.size - 1] != ']' && split_at_last(&text, ':', &port) &&
        !parse_number(port, &address->port))
        return false;
    bool has_brackets = text.size > 2 && text.data[0] == '[' && text.data[text.size - 1] == ']';
    if (has_brackets)
        text = view_of(text.data + 1, text.size - 2);
    for (size_t i = 0; i < text.size; i++)
        if (!isalnum(text.data[i]) && !strchr(has_brackets ? ":.%" : ".-_", text.data[i]))
            return false;
    return text.size && address->port &&
           (address->host = strndup((const char *)text.data, text.size));
}

static bool parse_redis(struct view text, struct remote_address *address)
{
    struct view part;
    if (split_at_last(&text, '@', &part)) {
        if (!parse_credentials(text, address))
            return false;
        text = part;
    }
    if (split_at_last(&text, '/', &part) && part.size && !parse_number(part, &address->database))
        return false;
    return parse_host(text, address);
}

static bool parse_folder(struct view text, struct remote_address *address)
{
    bool is_url = take_scheme(&text, "file://");
    if (!view_starts_with(text, view_of_string("/")) &&
        !view_starts_with(text, view_of_string("~/")))
        return false;
    char *unescaped = is_url ? unescape(text) : NULL;
    if (!is_url || unescaped)
        address->folder = folders_absolute(is_url ? view_of_string(unescaped) : text);
    free(unescaped);
    return address->folder != NULL;
}

static bool take_server_scheme(struct view *text)
{
    return take_scheme(text, "redis://") || take_scheme(text, "valkey://");
}

bool remote_address_is_server(struct view text)
{
    return take_server_scheme(&text);
}

bool remote_address_parse(struct view text, struct remote_address *address)
{
    struct remote_address parsed = {0};
    bool is_redis = take_server_scheme(&text);
    bool ok = is_redis ? parse_redis(text, &parsed) : parse_folder(text, &parsed);
    if (ok)
        *address = parsed;
    else
        remote_address_release(&parsed);
    return ok;
}

void remote_address_show(const struct remote_address *address, struct buffer *out)
{
    if (address->folder)
        buffer_printf(out, "file://%s", address->folder);
    if (!address->host)
        return;
    bool needs_brackets = strchr(address->host, ':') != NULL;
    buffer_printf(out, "redis://%s%s%s%s:%u", address->password ? "***@" : "",
                  needs_brackets ? "[" : "", address->host, needs_brackets ? "]" : "",
                  address->port);
    if (address->database)
        buffer_printf(out, "/%u", address->database);
}

void remote_address_release(struct remote_address *address)
{
    free(address->folder);
    free(address->host);
    free(address->user);
    free(address->password);
    *address = (struct remote_address){0};
}
