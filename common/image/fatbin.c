/* Parses a fatbin container: a header, then entries that each have a header and a payload.
 *
 * The container's magic is 0xBA55ED50, and each payload is padded to 8 bytes. In an entry's header,
 * `major` and `minor` give the ISA of PTX; for a cubin, `minor` is its layout. An unknown kind,
 * version or flag makes the entry CODE_OTHER. CUDA 12 compresses a payload as an LZ4 block, and
 * CUDA 13 as a zstd frame. LTO-IR has the flag 0x10000, and cannot be unpacked here.
 *
 * The descriptor is the 32-bit offset and size of the compiler options or, in a cubin with
 * FLAG_COMPAT_RECORDS, leads to its .nv.compat records. The options of PTX are those that nvcc
 * would give ptxas:
 *
 *   -G                -g --dont-merge-basicblocks --return-at-end, and FLAG_DEBUG
 *   -lineinfo         --generate-line-info
 *   --fmad=false      --fmad false
 *   -maxrregcount=32  -maxrregcount=32
 *   -Xptxas=-O1,-v    -O1 -v
 *   -rdc=true, -dlto  --compile-only
 *
 * The header of a joint entry ends with a 32-bit count, the 32-bit size of the table, and a header
 * for each part. At 0x04, a part's header has its payload's offset in the unpacked stream. */
#include "common/base/array.h"
#include "common/image/formats.h"

#include <sys/param.h>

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
    /* Every version of the entry header starts with these fields, which locate the next entry. */
    ENTRY_PREFIX_BYTES = offsetof(struct entry_header, packed_bytes)
};

enum {
    KIND_PTX = 1,
    KIND_ELF = 2,
    KIND_LTO = 8,
    KIND_TILE = 0x80,
    KIND_JOINT = 0x100 /* Several entries in one stream, from nvcc -concat. */
};

enum {
    FLAG_64_BIT = 0x1,
    FLAG_DEBUG = 0x2,
    FLAG_LINUX = 0x10,
    FLAG_WINDOWS = 0x40,
    FLAG_LZ4 = 0x2000,
    FLAG_ZSTD = 0x8000,
    FLAG_ARCH_SPECIFIC = 0x100000,
    FLAG_FAMILY_SPECIFIC = 0x200000,
    FLAG_COMPAT_RECORDS = 0x1000000,

    PACKING_FLAGS = FLAG_LZ4 | FLAG_ZSTD,
    SUFFIX_FLAGS = FLAG_ARCH_SPECIFIC | FLAG_FAMILY_SPECIFIC,
    KNOWN_FLAGS = FLAG_64_BIT | FLAG_DEBUG | FLAG_LINUX | FLAG_WINDOWS | PACKING_FLAGS |
                  SUFFIX_FLAGS | FLAG_COMPAT_RECORDS
};

static bool flags_are_known(uint64_t flags)
{
    return (flags & ~(uint64_t)KNOWN_FLAGS) == 0 && (flags & FLAG_64_BIT) &&
           (flags & PACKING_FLAGS) != PACKING_FLAGS && (flags & SUFFIX_FLAGS) != SUFFIX_FLAGS;
}

static enum code_kind kind_of(const struct entry_header *header)
{
    /* The driver's loaders never choose LTO-IR, whatever its flags. */
    if (header->kind == KIND_LTO)
        return CODE_LTO;
    if (!flags_are_known(header->flags))
        return CODE_OTHER;
    if (header->kind == KIND_PTX)
        return CODE_PTX;
    if (header->kind == KIND_TILE)
        return CODE_TILE;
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
    entry->is_for_windows = header.flags & FLAG_WINDOWS;
    if (entry->kind == CODE_SASS)
        entry->cubin_layout = header.minor;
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

/* Within a joint entry a header does not give its own size. It ends with the last of its texts,
 * each of which has a NUL and is padded to 8 bytes. */
static uint64_t part_header_bytes(struct view bytes, const struct entry_header *header)
{
    uint64_t end = sizeof(*header) - 1;
    if (header->name_bytes)
        end = MAX(end, (uint64_t)header->name_offset + header->name_bytes);
    if (header->descriptor_offset)
        end = MAX(end, view_integer(bytes, header->descriptor_offset, 4) +
                           view_integer(bytes, header->descriptor_offset + UINT64_C(4), 4));
    return (end | 7) + 1;
}

/* Such a header has the payload's offset in the unpacked stream in place of its own size. */
static bool take_part(struct cursor *table, const struct entry_header *joint, struct view stream,
                      struct image_entry *entry)
{
    struct entry_header header;
    if (table->rest.size < sizeof(header))
        return false;
    memcpy(&header, table->rest.data, sizeof(header));
    struct view header_bytes = cursor_take(table, part_header_bytes(table->rest, &header));
    if (table->failed || (header.flags & PACKING_FLAGS) ||
        header.padded_bytes > joint->unpacked_bytes ||
        header.header_bytes > joint->unpacked_bytes - header.padded_bytes ||
        !read_entry(header_bytes, (struct view){0}, entry))
        return false;
    entry->stored = stream;
    if (!read_packing(joint, entry))
        return false;
    entry->size_bytes = header.padded_bytes;
    entry->joint_bytes = joint->unpacked_bytes;
    entry->joint_offset = header.header_bytes;
    return true;
}

/* A joint entry's header ends with a table: a count, the table's size, and a header for each part.
 * Adds the parts. False, with none added, for any other entry or layout. */
static bool add_parts(struct image *image, struct view header_bytes, struct view payload)
{
    struct entry_header joint;
    if (view_integer(header_bytes, 0, 4) != (ENTRY_VERSION << 16 | KIND_JOINT) ||
        header_bytes.size < sizeof(joint))
        return false;
    memcpy(&joint, header_bytes.data, sizeof(joint));
    struct cursor table = {.rest = header_bytes};
    cursor_take(&table, sizeof(joint));
    uint32_t count = cursor_u32(&table);
    bool is_sound = cursor_u32(&table) == header_bytes.size - sizeof(joint) && count &&
                    count <= IMAGE_MAX_ENTRIES - image->entry_count && joint.unpacked_bytes &&
                    flags_are_known(joint.flags) && (joint.flags & PACKING_FLAGS);
    size_t first = image->entry_count;
    for (uint64_t i = 0, end = 0; is_sound && i < count; i++) {
        struct image_entry *entry = ARRAY_PUSH(image->entries, image->entry_count);
        is_sound = entry && take_part(&table, &joint, payload, entry) && entry->joint_offset >= end;
        end = is_sound ? entry->joint_offset + entry->size_bytes : 0;
    }
    if (!is_sound || table.rest.size)
        image->entry_count = first;
    return image->entry_count > first;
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
    if (add_parts(image, header, payload))
        return REASON_NONE;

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
