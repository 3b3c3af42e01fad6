#include "common/cache/entry/key.h"

#include "common/host/number_modes.h"

#include <langinfo.h>

/* A longer value enters as its digest, which saves copying it. */
enum {
    LONGEST_COPIED_VALUE = 128
};

void key_init(struct key *key, const char *scheme)
{
    *key = (struct key){0};
    key_add_string(key, "scheme", scheme);
    struct number_modes modes = number_modes_of_thread();
    key_add_number(key, "floating point", modes.floating_point);
    /* Compilers read PTX constants with strtod: under a decimal comma, 2.5 becomes 2. */
    if (modes.locale)
        key_add_string(key, "decimal point", nl_langinfo(RADIXCHAR));
}

void key_add_digested(struct key *key, const char *tag, struct view value,
                      const struct digest *digest)
{
    buffer_add_sized(&key->fields, view_of_string(tag));
    buffer_add_u64(&key->fields, value.size);
    if (value.size <= LONGEST_COPIED_VALUE) {
        buffer_add(&key->fields, value);
        return;
    }
    struct digest added = digest ? *digest : digest_of(value);
    buffer_add(&key->fields, digest_view(&added));
}

void key_add(struct key *key, const char *tag, struct view value)
{
    key_add_digested(key, tag, value, NULL);
}

void key_add_number(struct key *key, const char *tag, uint64_t value)
{
    key_add(key, tag, view_of(&value, sizeof(value)));
}

void key_add_string(struct key *key, const char *tag, const char *value)
{
    key_add(key, tag, view_of(value, value ? strlen(value) + 1 : 0));
}

bool key_finish(struct key *key, struct digest *digest)
{
    bool ok = !key->fields.failed;
    *digest = digest_of(buffer_view(&key->fields));
    buffer_release(&key->fields);
    return ok;
}
