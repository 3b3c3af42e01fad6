/* Decompresses the payload of a fatbin's entry, from LZ4 or zstd. */
#include "common/image/image.h"

#include <lz4.h>
#include <zstd.h>
#include <zstd_errors.h>

enum {
    LZ4_MAX_RATIO = 255
};

/* Keeps a damaged header from costing a large allocation. */
static bool size_is_credible(const struct image_entry *entry)
{
    struct view stored = entry->stored;
    if (entry->size_bytes > IMAGE_MAX_UNPACKED_BYTES || stored.size > IMAGE_MAX_UNPACKED_BYTES)
        return false;
    if (entry->packing == PACKING_PLAIN)
        return true;
    if (entry->packing == PACKING_LZ4)
        return entry->size_bytes <= stored.size * LZ4_MAX_RATIO;
    uint64_t frame_bytes = ZSTD_getFrameContentSize(stored.data, stored.size);
    return frame_bytes == ZSTD_CONTENTSIZE_UNKNOWN || frame_bytes == entry->size_bytes;
}

static enum reason unpack_lz4(struct view stored, uint8_t *out, size_t size)
{
    int written =
        LZ4_decompress_safe((const char *)stored.data, (char *)out, (int)stored.size, (int)size);
    return written == (int)size ? REASON_NONE : REASON_CORRUPT_IMAGE;
}

static enum reason unpack_zstd(struct view stored, uint8_t *out, size_t size)
{
    size_t written = ZSTD_decompress(out, size, stored.data, stored.size);
    if (ZSTD_getErrorCode(written) == ZSTD_error_memory_allocation)
        return REASON_OUT_OF_MEMORY;
    return written == size ? REASON_NONE : REASON_CORRUPT_IMAGE;
}

static enum reason append_unpacked(const struct image_entry *entry, struct buffer *payload)
{
    if (entry->packing == PACKING_PLAIN) {
        buffer_add(payload, entry->stored);
        return payload->failed ? REASON_OUT_OF_MEMORY : REASON_NONE;
    }
    uint8_t *out = buffer_extend(payload, entry->size_bytes);
    if (!out)
        return REASON_OUT_OF_MEMORY;
    return entry->packing == PACKING_LZ4 ? unpack_lz4(entry->stored, out, entry->size_bytes)
                                         : unpack_zstd(entry->stored, out, entry->size_bytes);
}

static enum reason unpack_alone(const struct image_entry *entry, struct buffer *payload)
{
    if (entry->opaque)
        return REASON_UNKNOWN_IMAGE;
    if (!size_is_credible(entry))
        return REASON_CORRUPT_IMAGE;

    size_t start = payload->size;
    enum reason failure = append_unpacked(entry, payload);
    if (failure)
        buffer_truncate(payload, start);
    else if (entry->kind == CODE_PTX)
        buffer_truncate(payload, start + strlen(buffer_string(payload) + start));
    return failure;
}

enum reason image_unpack_joint(const struct image_entry *entry, struct buffer *joint)
{
    struct image_entry whole = *entry;
    whole.kind = CODE_OTHER;
    whole.size_bytes = entry->joint_bytes;
    return unpack_alone(&whole, joint);
}

enum reason image_take_from_joint(const struct image_entry *entry, struct view joint,
                                  struct buffer *payload)
{
    struct image_entry part = {.kind = entry->kind, .size_bytes = entry->size_bytes};
    if (!joint.data || !view_slice(joint, entry->joint_offset, entry->size_bytes, &part.stored))
        return REASON_CORRUPT_IMAGE;
    return unpack_alone(&part, payload);
}

enum reason image_unpack(const struct image_entry *entry, struct buffer *payload)
{
    if (!entry->joint_bytes)
        return unpack_alone(entry, payload);
    struct buffer joint = {0};
    enum reason failure = image_unpack_joint(entry, &joint);
    if (!failure)
        failure = image_take_from_joint(entry, buffer_view(&joint), payload);
    buffer_release(&joint);
    return failure;
}
