#include "common/base/array.h"
#include "common/image/formats.h"

struct container_header {
    uint32_t magic;
    uint16_t version;
    uint16_t header_bytes;
    uint64_t entries_bytes;
};

/* Offsets count from the start of this header. */
struct entry_header {
    uint16_t kind;
    uint16_t version;
    uint32_t header_bytes;
    uint64_t padded_bytes;
    uint32_t packed_bytes;
    uint32_t descriptor_offset;
    uint16_t minor, major;
    uint32_t sm;
    uint32_t name_offset, name_bytes;
    uint64_t flags;
    uint64_t unused;
    uint64_t unpacked_bytes;
};

enum {
    CONTAINER_VERSION = 1,
    ENTRY_VERSION = 0x101,
    /* The fields that lead to the next entry, whatever the version. */
    ENTRY_PREFIX_BYTES = offsetof(struct entry_header, packed_bytes)
};

enum {
    KIND_PTX = 1,
    KIND_ELF = 2,
    KIND_LTO = 8
};

enum {
    FLAG_64_BIT = 0x1,
    FLAG_DEBUG = 0x2,
    FLAG_LINUX = 0x10,
    FLAG_LZ4 = 0x2000,
    FLAG_ZSTD = 0x8000,
    FLAG_ARCH_SPECIFIC = 0x100000,
    FLAG_FAMILY_SPECIFIC = 0x200000,
    FLAG_COMPAT_RECORDS = 0x1000000,

    PACKING_FLAGS = FLAG_LZ4 | FLAG_ZSTD,
    SUFFIX_FLAGS = FLAG_ARCH_SPECIFIC | FLAG_FAMILY_SPECIFIC,
    KNOWN_FLAGS =
        FLAG_64_BIT | FLAG_DEBUG | FLAG_LINUX | PACKING_FLAGS | SUFFIX_FLAGS | FLAG_COMPAT_RECORDS
};

static bool flags_are_known(uint64_t flags)
{
    return (flags & ~(uint64_t)KNOWN_FLAGS) == 0 && (flags & FLAG_64_BIT) &&
           (flags & PACKING_FLAGS) != PACKING_FLAGS && (flags & SUFFIX_FLAGS) != SUFFIX_FLAGS;
}

static enum code_kind kind_of(const struct entry_header *header)
{
    if (header->kind == KIND_LTO) /* No flag could make the loaders choose it. */
        return CODE_LTO;
    if (!flags_are_known(header->flags))
        return CODE_OTHER;
    if (header->kind == KIND_PTX)
        return CODE_PTX;
    return header->kind == KIND_ELF ? CODE_SASS : CODE_OTHER;
}

static char suffix_of(uint64_t flags)
{
    if (flags & FLAG_ARCH_SPECIFIC)
        return 'a';
    return flags & FLAG_FAMILY_SPECIFIC ? 'f' : 0;
}

static struct view without_trailing_nuls(struct view text)
{
    while (text.size && text.data[text.size - 1] == 0)
        text.size--;
    return text;
}

static bool read_text(struct view header, uint64_t offset, uint64_t size, struct view *text)
{
    if (size && !view_slice(header, offset, size, text))
        return false;
    *text = without_trailing_nuls(*text);
    return true;
}

static bool read_options(struct view header, uint32_t descriptor_offset, struct view *options)
{
    struct view descriptor;
    if (descriptor_offset == 0)
        return true;
    return view_slice(header, descriptor_offset, 8, &descriptor) &&
           read_text(header, view_integer(descriptor, 0, 4), view_integer(descriptor, 4, 4),
                     options);
}

/* Narrows entry->stored from the padded payload to the payload. */
static bool read_packing(const struct entry_header *header, struct image_entry *entry)
{
    if (header->flags & PACKING_FLAGS) {
        entry->packing = header->flags & FLAG_ZSTD ? PACKING_ZSTD : PACKING_LZ4;
        entry->size_bytes = header->unpacked_bytes;
        return view_slice(entry->stored, 0, header->packed_bytes, &entry->stored);
    }
    if (entry->kind == CODE_PTX)
        entry->stored = without_trailing_nuls(entry->stored);
    entry->size_bytes = entry->stored.size;
    return true;
}

static bool read_entry(struct view header_bytes, struct view payload, struct image_entry *entry)
{
    *entry = (struct image_entry){
        .kind = CODE_OTHER, .stored = payload, .size_bytes = payload.size, .opaque = true};
    struct entry_header header;
    if (header_bytes.size < sizeof(header))
        return true;
    memcpy(&header, header_bytes.data, sizeof(header));
    if (header.version != ENTRY_VERSION)
        return true;

    entry->kind = kind_of(&header);
    entry->arch = (struct arch){header.sm, suffix_of(header.flags)};
    if (entry->kind == CODE_OTHER)
        return true;
    entry->opaque = !flags_are_known(header.flags);
    entry->debug = header.flags & FLAG_DEBUG;
    if (entry->kind == CODE_PTX) {
        entry->isa_major = header.major;
        entry->isa_minor = header.minor;
    }
    /* The descriptor of a cubin leads to a copy of its .nv.compat section, not to options. */
    uint32_t descriptor_offset = entry->kind == CODE_SASS ? 0 : header.descriptor_offset;
    return read_packing(&header, entry) &&
           read_text(header_bytes, header.name_offset, header.name_bytes, &entry->name) &&
           read_options(header_bytes, descriptor_offset, &entry->options);
}

static enum reason take_entry(struct image *image, struct cursor *entries)
{
    uint64_t header_size =
        view_integer(entries->rest, offsetof(struct entry_header, header_bytes), 4);
    uint64_t padded_size =
        view_integer(entries->rest, offsetof(struct entry_header, padded_bytes), 8);
    struct view header = cursor_take(entries, header_size);
    struct view payload = cursor_take(entries, padded_size);
    if (entries->failed || header_size < ENTRY_PREFIX_BYTES ||
        image->entry_count == IMAGE_MAX_ENTRIES)
        return REASON_CORRUPT_IMAGE;

    struct image_entry *entry = ARRAY_PUSH(image->entries, image->entry_count);
    if (!entry)
        return REASON_OUT_OF_MEMORY;
    return read_entry(header, payload, entry) ? REASON_NONE : REASON_CORRUPT_IMAGE;
}

enum reason fatbin_parse(struct image *image, struct view bytes)
{
    struct container_header header;
    if (bytes.size < sizeof(header))
        return REASON_CORRUPT_IMAGE;
    memcpy(&header, bytes.data, sizeof(header));
    if (header.version != CONTAINER_VERSION || header.header_bytes != sizeof(header))
        return REASON_UNKNOWN_IMAGE;
    struct cursor entries = {0};
    if (!view_slice(bytes, sizeof(header), header.entries_bytes, &entries.rest))
        return REASON_CORRUPT_IMAGE;

    image->format = IMAGE_FATBIN;
    image->bytes = view_of(bytes.data, sizeof(header) + entries.rest.size);
    enum reason failure = REASON_NONE;
    while (!failure && entries.rest.size)
        failure = take_entry(image, &entries);
    return failure;
}
