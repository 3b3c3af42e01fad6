#include "common/cache/entry/signed_entry.h"

#include "common/base/text.h"
#include "common/cache/entry/entry_format.h"

#include <errno.h>
#include <sodium/crypto_auth_hmacsha512256.h>
#include <sodium/crypto_verify_32.h>

enum {
    MAC_BYTES = SIGNED_ENTRY_MAC_BYTES,
    SHORTEST_KEY_BYTES = 16,
    LONGEST_KEY_BYTES = 64 * 1024
};

static const char PURPOSE[] = "jitlens entry 1";

/* These functions of libsodium keep no state, so they work without sodium_init. We avoid that call
 * because it can wait for entropy and can keep a descriptor open. */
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
        key->is_set = secret.size >= SHORTEST_KEY_BYTES;
        if (key->is_set)
            authenticate(secret, view_of_string(PURPOSE), key->bytes);
    }
    if (content.data)
        explicit_bzero(content.data, content.size);
    buffer_release(&content);
    return key->is_set ? REASON_NONE : REASON_KEY_FILE_UNUSABLE;
}

/* Check only a private copy of an entry, which cannot change afterwards. */
static enum reason check_mac(const struct mac_key *key, struct view encoded,
                             const uint8_t claimed[MAC_BYTES])
{
    uint8_t mac[MAC_BYTES];
    if (!key->is_set)
        return REASON_NONE;
    authenticate(view_of(key->bytes, sizeof(key->bytes)), encoded, mac);
    return crypto_verify_32(mac, claimed) == 0 ? REASON_NONE : REASON_MAC_MISMATCH;
}

bool signed_entry_pack(const struct entry *entry, struct digest key, const struct mac_key *mac_key,
                       struct buffer *out)
{
    struct entry encoded;
    if (!entry_encode(&encoded, entry, key))
        return false;
    uint8_t mac[MAC_BYTES] = {0};
    if (mac_key->is_set)
        authenticate(view_of(mac_key->bytes, sizeof(mac_key->bytes)), encoded.memory, mac);
    buffer_reserve(out, encoded.memory.size + MAC_BYTES);
    buffer_add(out, encoded.memory);
    buffer_add(out, view_of(mac, MAC_BYTES));
    entry_release(&encoded);
    return !out->failed;
}

enum reason signed_entry_unpack(struct view signed_entry, struct digest key,
                                const struct mac_key *mac_key, struct entry *entry)
{
    *entry = (struct entry){0};
    if (signed_entry.size <= MAC_BYTES)
        return REASON_CORRUPT_ENTRY;
    size_t size_bytes = signed_entry.size - MAC_BYTES;
    uint8_t *memory = entry_allocate(entry, size_bytes);
    if (!memory)
        return REASON_OUT_OF_MEMORY;
    memcpy(memory, signed_entry.data, size_bytes);
    const uint8_t *mac = signed_entry.data + size_bytes;
    enum reason reason =
        entry_decode(entry, key) ? check_mac(mac_key, entry->memory, mac) : REASON_CORRUPT_ENTRY;
    if (reason)
        entry_release(entry);
    return reason;
}

enum reason signed_entry_read(struct file_range range, struct digest key,
                              const struct mac_key *mac_key, struct entry *entry)
{
    uint8_t mac[MAC_BYTES] = {0};
    size_t size_bytes = range.size_bytes > MAC_BYTES ? range.size_bytes - MAC_BYTES : 0;
    enum reason reason = entry_read(entry, key, range.fd, range.offset, size_bytes);
    if (!reason && mac_key->is_set &&
        !file_read_at(range.fd, mac, MAC_BYTES, range.offset + size_bytes))
        reason = errno == ENODATA ? REASON_CORRUPT_ENTRY : REASON_STORE_UNREADABLE;
    if (!reason)
        reason = check_mac(mac_key, entry->memory, mac);
    if (reason)
        entry_release(entry);
    return reason;
}
