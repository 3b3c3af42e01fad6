#include "tools/scan/amd_image.h"

#include "common/base/array.h"
#include "tools/scan/amd_target.h"

#include <elf.h>
#include <sys/param.h>
#include <zstd.h>

#define COMPRESSED_MAGIC "CCOB"

enum {
    METHOD_ZSTD = 1,
    MAX_ID_BYTES = 256,
    /* Listing a compressed bundle unpacks only this much: its table, and its first code's start. */
    HEAD_BYTES = 64 << 10,
    MAX_WINDOW_LOG = 30,
    FIRST_ABI_WITH_FEATURES = 2 /* That of code object version 4. */
};

static const char unknown_target[] = "gfx-unknown";

static bool starts_with(struct view bytes, const char *magic)
{
    return view_starts_with(bytes, view_of_string(magic));
}

bool amd_image_is_bundle(struct view bytes)
{
    uint64_t version = view_integer(bytes, 4, 2), method = view_integer(bytes, 6, 2);
    return starts_with(bytes, AMD_BUNDLE_MAGIC) ||
           (starts_with(bytes, COMPRESSED_MAGIC) && version >= 1 && version < 16 && method < 16);
}

/* An ID reads "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-". False if it is not for an AMD GPU. */
static bool read_id(struct view id, struct image_entry *entry)
{
    if (view_contains(id, view_of_string("-spirv64-amd-"))) {
        *entry = (struct image_entry){.kind = CODE_SPIRV, .amd_target = "amdgcnspirv"};
        return true;
    }
    if (!view_contains(id, view_of_string("-amdgcn-")))
        return false;
    const uint8_t *start = memmem(id.data, id.size, "gfx", 3);
    const char *target =
        start ? amd_target_parse(view_of(start, id.size - (size_t)(start - id.data))) : NULL;
    *entry = (struct image_entry){.kind = target ? CODE_AMD_OBJECT : CODE_OTHER,
                                  .amd_target = target ? target : unknown_target};
    return true;
}

/* Nothing in an ID tells code from the bitcode that -fgpu-rdc leaves for a linker. */
static void mark_bitcode(struct image *image, struct view first_payload)
{
    for (size_t i = 0; i < image->entry_count && starts_with(first_payload, "BC\xC0\xDE"); i++)
        image->entries[i].kind = CODE_BITCODE;
}

/* Reads the table of a plain bundle, of which `head` is at hand and which has at most
 * `limit_bytes`. Each entry gets its place as joint_offset. Sets *end to the bundle's length. */
static enum reason read_table(struct image *image, struct view head, uint64_t limit_bytes,
                              uint64_t *end)
{
    struct cursor table = {.rest = head};
    cursor_take(&table, strlen(AMD_BUNDLE_MAGIC));
    uint64_t count = cursor_u64(&table), claimed_bytes = 0;
    if (!starts_with(head, AMD_BUNDLE_MAGIC) || !count || count > IMAGE_MAX_ENTRIES)
        return REASON_CORRUPT_IMAGE;
    for (*end = 0; count--;) {
        uint64_t offset = cursor_u64(&table);
        uint64_t size = cursor_u64(&table);
        struct view id = cursor_sized(&table);
        /* Entries that overlap could make `extract` write far more than it read. */
        if (table.failed || id.size > MAX_ID_BYTES || size > limit_bytes - claimed_bytes ||
            offset > limit_bytes - size)
            return REASON_CORRUPT_IMAGE;
        claimed_bytes += size;
        *end = MAX(*end, MAX(offset + size, head.size - table.rest.size));
        struct image_entry entry;
        if (!size || !read_id(id, &entry))
            continue;
        entry.size_bytes = size;
        entry.joint_offset = offset;
        *ARRAY_PUSH(image->entries, image->entry_count) = entry;
    }
    struct view first = {0};
    if (!image->entry_count)
        return REASON_UNKNOWN_IMAGE;
    view_slice(head, image->entries->joint_offset, 4, &first);
    mark_bitcode(image, first);
    return REASON_NONE;
}

static enum reason parse_plain(struct image *image, struct view bytes)
{
    uint64_t end = 0;
    enum reason failure = read_table(image, bytes, bytes.size, &end);
    image->bytes = view_of(bytes.data, end);
    for (size_t i = 0; !failure && i < image->entry_count; i++) {
        struct image_entry *entry = &image->entries[i];
        entry->stored = view_of(bytes.data + entry->joint_offset, entry->size_bytes);
        entry->joint_offset = 0;
    }
    return failure;
}

/* Appends the first HEAD_BYTES of a zstd frame's content, or as much as is sound. */
static void unpack_head(struct view frame, struct buffer *head)
{
    ZSTD_DCtx *context = ZSTD_createDCtx();
    ZSTD_DCtx_setParameter(context, ZSTD_d_windowLogMax, MAX_WINDOW_LOG);
    ZSTD_inBuffer in = {frame.data, frame.size, 0};
    ZSTD_outBuffer out = {buffer_extend(head, HEAD_BYTES), HEAD_BYTES, 0};
    size_t status = ZSTD_decompressStream(context, &out, &in);
    buffer_truncate(head, ZSTD_isError(status) ? 0 : out.pos);
    ZSTD_freeDCtx(context);
}

/* Version 1 has no total size, so for all versions the frame tells where the bundle ends. */
static enum reason parse_compressed(struct image *image, struct view bytes)
{
    uint64_t version = view_integer(bytes, 4, 2);
    if (version > 3 || view_integer(bytes, 6, 2) != METHOD_ZSTD)
        return REASON_UNKNOWN_IMAGE;
    size_t width = version == 3 ? 8 : 4;
    struct cursor cursor = {.rest = bytes};
    cursor_take(&cursor, version == 1 ? 8 : 8 + width);
    uint64_t unpacked_bytes = view_integer(cursor_take(&cursor, width), 0, width);
    cursor_take(&cursor, 8); /* A part of a hash. */
    size_t frame_bytes = ZSTD_findFrameCompressedSize(cursor.rest.data, cursor.rest.size);
    if (cursor.failed || ZSTD_isError(frame_bytes))
        return REASON_CORRUPT_IMAGE;
    struct view frame = cursor_take(&cursor, frame_bytes);
    image->bytes = view_of(bytes.data, bytes.size - cursor.rest.size);

    struct buffer head = {0};
    uint64_t end;
    unpack_head(frame, &head);
    enum reason failure = read_table(image, buffer_view(&head), unpacked_bytes, &end);
    buffer_release(&head);
    for (size_t i = 0; i < image->entry_count; i++) {
        image->entries[i].stored = frame;
        image->entries[i].packing = PACKING_ZSTD;
        image->entries[i].joint_bytes = unpacked_bytes;
    }
    return failure;
}

enum reason amd_image_parse_bundle(struct image *image, struct view bytes)
{
    *image = (struct image){.format = IMAGE_BUNDLE};
    enum reason failure = starts_with(bytes, COMPRESSED_MAGIC) ? parse_compressed(image, bytes)
                                                               : parse_plain(image, bytes);
    if (failure)
        image_release(image);
    return failure;
}

static void set_single(struct image *image, enum image_format format, struct image_entry entry,
                       struct view bytes)
{
    *image = (struct image){.format = format, .bytes = bytes};
    entry.stored = bytes;
    entry.size_bytes = bytes.size;
    *ARRAY_PUSH(image->entries, image->entry_count) = entry;
}

void amd_image_of_code_object(struct image *image, struct view bytes)
{
    const char *target =
        amd_target_of_flags((uint32_t)view_integer(bytes, offsetof(Elf64_Ehdr, e_flags), 4),
                            view_integer(bytes, EI_ABIVERSION, 1) >= FIRST_ABI_WITH_FEATURES);
    struct image_entry entry = {.kind = target ? CODE_AMD_OBJECT : CODE_OTHER,
                                .amd_target = target ? target : unknown_target};
    set_single(image, IMAGE_HSACO, entry, bytes);
}

bool amd_image_of_section(struct image *image, struct view id, struct view content)
{
    struct image_entry entry;
    if (!content.size || !read_id(id, &entry))
        return false;
    set_single(image, IMAGE_BUNDLE, entry, content);
    mark_bitcode(image, content);
    return true;
}
