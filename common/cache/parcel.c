#include "common/cache/parcel.h"

#include "common/base/file.h"
#include "common/cache/entry_format.h"

#include <errno.h>

enum {
    TRUSTED_SIZE_BYTES = 1024 * 1024
};

bool parcel_pack(const struct entry *entry, struct digest key, const struct mac_key *mac_key,
                 struct buffer *out)
{
    struct entry encoded;
    if (!entry_encode(&encoded, entry, key))
        return false;
    struct mac mac = mac_of(mac_key, encoded.memory);
    buffer_reserve(out, encoded.memory.size + MAC_BYTES);
    buffer_add(out, encoded.memory);
    buffer_add(out, view_of(mac.bytes, MAC_BYTES));
    entry_release(&encoded);
    return !out->failed;
}

enum reason parcel_unpack(struct view parcel, struct digest key, const struct mac_key *mac_key,
                          struct entry *entry)
{
    *entry = (struct entry){0};
    if (parcel.size <= MAC_BYTES)
        return REASON_CORRUPT_ENTRY;
    size_t size_bytes = parcel.size - MAC_BYTES;
    uint8_t *memory = entry_allocate(entry, size_bytes);
    if (!memory)
        return REASON_OUT_OF_MEMORY;
    memcpy(memory, parcel.data, size_bytes);
    struct view mac = view_of(parcel.data + size_bytes, MAC_BYTES);
    enum reason reason =
        entry_decode(entry, key) ? mac_check(mac_key, entry->memory, mac) : REASON_CORRUPT_ENTRY;
    if (reason)
        entry_release(entry);
    return reason;
}

/* A damaged size must not take the host's memory. */
static bool size_is_plausible(struct parcel_place place, struct digest key)
{
    uint8_t head[ENTRY_HEAD_BYTES];
    if (place.size_bytes <= TRUSTED_SIZE_BYTES)
        return place.size_bytes > MAC_BYTES;
    return file_read_at(place.fd, head, sizeof(head), place.offset) &&
           entry_peek_kind(view_of(head, sizeof(head)), place.size_bytes - MAC_BYTES, key);
}

static enum reason check_mac(struct parcel_place place, const struct mac_key *mac_key,
                             struct view signed_bytes)
{
    struct mac mac = {{0}};
    if (mac_key->is_set &&
        !file_read_at(place.fd, mac.bytes, MAC_BYTES, place.offset + signed_bytes.size))
        return errno == ENODATA ? REASON_CORRUPT_ENTRY : REASON_STORE_UNREADABLE;
    return mac_check(mac_key, signed_bytes, view_of(mac.bytes, MAC_BYTES));
}

enum reason parcel_read(struct parcel_place place, struct digest key, const struct mac_key *mac_key,
                        struct entry *entry)
{
    *entry = (struct entry){0};
    if (!size_is_plausible(place, key))
        return REASON_CORRUPT_ENTRY;
    enum reason reason =
        entry_read(entry, key, place.fd, place.offset, place.size_bytes - MAC_BYTES);
    if (!reason)
        reason = check_mac(place, mac_key, entry->memory);
    if (reason)
        entry_release(entry);
    return reason;
}
