#include "common/log/arguments.h"

#include "common/base/array.h"
#include "common/base/text.h"

enum {
    MAX_ARGUMENTS = 64,
    MAX_ARGUMENT_BYTES = 256
};

/* Whether a word of the name ends like a secret's, as in --api-key but not in --tokenizer. */
static bool names_a_secret(struct view name)
{
    static const char *const endings[] = {"token",      "password",    "passwd", "passphrase",
                                          "secret",     "secrets",     "key",    "auth",
                                          "credential", "credentials", "pwd",    "authorization"};
    for (size_t end = 1; end <= name.size; end++) {
        if (end < name.size && text_is_letter(name.data[end]))
            continue;
        for (size_t i = 0; i < ARRAY_COUNT(endings); i++) {
            size_t length = strlen(endings[i]);
            if (length <= end &&
                text_is_word(view_of(name.data + end - length, length), endings[i]))
                return true;
        }
    }
    return false;
}

/* Where a secret starts within `word`, or NULL. */
static const uint8_t *find_secret(struct view word)
{
    const uint8_t *end = word.data + word.size;
    const uint8_t *name = word.data;
    for (const uint8_t *at = word.data; at < end; at++) {
        struct view rest = view_of(at, (size_t)(end - at));
        if (view_starts_with(rest, view_of_string("://")) && memchr(at, '@', rest.size))
            return at + 3;
        if ((*at == '=' || *at == ':') && names_a_secret(view_of(name, (size_t)(at - name))))
            return at + 1;
        if (*at == '=' || *at == ':' || *at == '/')
            name = at + 1;
    }
    return NULL;
}

/* Returns the argument up to its first secret. It may be a whole script with unknown quoting, so
 * nothing after a secret is kept. *value_is_next says that the next word is a secret. */
static struct view public_part(struct view argument, bool *value_is_next)
{
    struct view rest = argument;
    for (struct view word; text_next_word(&rest, &word);) {
        bool is_long_option = view_starts_with(word, view_of_string("--"));
        const uint8_t *secret = *value_is_next && !is_long_option ? word.data : find_secret(word);
        *value_is_next =
            !secret && view_starts_with(word, view_of_string("-")) && names_a_secret(word);
        if (secret)
            return view_of(argument.data, (size_t)(secret - argument.data));
    }
    return argument;
}

void arguments_record(struct record *record, const char *field, struct view command_line)
{
    struct buffer shown = {0};
    struct view argument;
    bool value_is_next = false;
    record_begin_array(record, field);
    for (int i = 0; i < MAX_ARGUMENTS && text_next_field(&command_line, '\0', &argument); i++) {
        /* Looks past the limit, for the "@" that ends credentials which start before it. */
        if (argument.size > 8 * MAX_ARGUMENT_BYTES)
            argument.size = 8 * MAX_ARGUMENT_BYTES;
        struct view kept = public_part(argument, &value_is_next);
        bool is_long = kept.size > MAX_ARGUMENT_BYTES;
        buffer_truncate(&shown, 0);
        buffer_add(&shown, view_of(kept.data, is_long ? MAX_ARGUMENT_BYTES : kept.size));
        buffer_add_string(&shown, is_long ? "..." : kept.size < argument.size ? "***" : "");
        record_text(record, NULL, buffer_view(&shown));
    }
    if (command_line.size)
        record_string(record, NULL, "...");
    record_end_array(record);
    buffer_release(&shown);
}
