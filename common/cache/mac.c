/* These functions of libsodium have one implementation and no state, so sodium_init is not called:
 * it can wait for entropy, and can keep a descriptor. */
#include "common/cache/mac.h"

#include "common/base/file.h"
#include "common/base/text.h"

#include <sodium/crypto_auth_hmacsha512256.h>
#include <sodium/crypto_verify_32.h>

enum {
    LONGEST_KEY_BYTES = 64 * 1024
};

static const char PURPOSE[] = "jitlens entry 1";

static void authenticate(struct view secret, struct view message, uint8_t out[MAC_BYTES])
{
    crypto_auth_hmacsha512256_state state;
    crypto_auth_hmacsha512256_init(&state, secret.data, secret.size);
    crypto_auth_hmacsha512256_update(&state, message.data, message.size);
    crypto_auth_hmacsha512256_final(&state, out);
}

enum reason mac_key_load(const struct config *config, struct mac_key *key)
{
    *key = (struct mac_key){0};
    if (!config->key_file)
        return REASON_NONE;
    struct buffer content = {0};
    if (file_read(config->key_file, LONGEST_KEY_BYTES, &content)) {
        struct view secret = text_trim(buffer_view(&content));
        key->is_set = secret.size >= MAC_SHORTEST_KEY_BYTES;
        if (key->is_set)
            authenticate(secret, view_of_string(PURPOSE), key->bytes);
    }
    if (content.data)
        explicit_bzero(content.data, content.size);
    buffer_release(&content);
    return key->is_set ? REASON_NONE : REASON_KEY_FILE_UNUSABLE;
}

struct mac mac_of(const struct mac_key *key, struct view encoded)
{
    struct mac mac = {{0}};
    if (key->is_set)
        authenticate(view_of(key->bytes, sizeof(key->bytes)), encoded, mac.bytes);
    return mac;
}

enum reason mac_check(const struct mac_key *key, struct view encoded, struct view claimed)
{
    if (!key->is_set)
        return REASON_NONE;
    struct mac mac = mac_of(key, encoded);
    bool matches = claimed.size == MAC_BYTES && crypto_verify_32(mac.bytes, claimed.data) == 0;
    return matches ? REASON_NONE : REASON_MAC_MISMATCH;
}
