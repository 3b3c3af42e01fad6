#include "common/cache/entry/entry_format.h"

#include "common/base/file.h"
#include "common/base/pages.h"

#include <errno.h>

enum {
    FORMAT_VERSION = 1,
    MAGIC_BYTES = 8,
    CHECKED_OFFSET = MAGIC_BYTES + sizeof(struct digest),
    READ_PIECE_BYTES = 128 * 1024,
    UNCHECKED_SIZE_BYTES = 1024 * 1024
};

static const char MAGIC[] = "JITLENSE";

/* With NULL `data` it only counts the bytes. */
struct writer {
    uint8_t *data;
    size_t size;
    size_t final_size;
};

static void put(struct writer *out, const void *bytes, size_t size)
{
    if (out->data && size)
        memcpy(out->data + out->size, bytes, size);
    out->size += size;
}

static void put_integer(struct writer *out, uint64_t value, size_t width)
{
    put(out, &value, width);
}

static void put_text(struct writer *out, const char *text)
{
    size_t length = text ? strlen(text) : 0;
    put_integer(out, length + 1, 8);
    put(out, text, length);
    put(out, "", 1);
}

static void put_entry(struct writer *out, const struct entry *entry, struct digest key)
{
    static const uint8_t zeros[ENTRY_PART_ALIGNMENT];
    put(out, MAGIC, MAGIC_BYTES);
    put(out, zeros, sizeof(struct digest));
    put_integer(out, FORMAT_VERSION, 4);
    put_integer(out, entry->part_count, 4);
    put_integer(out, out->final_size, 8);
    put(out, key.bytes, sizeof(key.bytes));
    put_integer(out, entry->compile_ns, 8);
    put_text(out, entry->kind);
    put_text(out, entry->compiler);
    put_text(out, entry->label);
    for (size_t i = 0; i < entry->part_count; i++) {
        const struct entry_part *part = &entry->parts[i];
        put_text(out, part->name);
        put_integer(out, part->bytes.size, 8);
        put(out, zeros, padding_to(out->size, ENTRY_PART_ALIGNMENT));
        put(out, part->bytes.data, part->bytes.size);
        put(out, "", 1);
    }
}

/* Gives the bytes without the NUL that must end them. */
static struct view strip_nul(struct cursor *in, struct view bytes)
{
    if (bytes.size > 0 && bytes.data[bytes.size - 1] == '\0')
        return view_of(bytes.data, bytes.size - 1);
    in->failed = true;
    return (struct view){0};
}

static const char *take_text(struct cursor *in)
{
    return (const char *)strip_nul(in, cursor_sized(in)).data;
}

/* Reads up to and including the kind. */
static bool take_head(struct cursor *in, struct entry *entry, uint64_t file_bytes,
                      struct digest key)
{
    bool ours = view_equal(cursor_take(in, MAGIC_BYTES), view_of(MAGIC, MAGIC_BYTES));
    cursor_take(in, sizeof(struct digest));
    ours &= cursor_u32(in) == FORMAT_VERSION;
    entry->part_count = cursor_u32(in);
    ours &= cursor_u64(in) == file_bytes;
    ours &= view_equal(cursor_take(in, sizeof(key.bytes)), digest_view(&key));
    entry->compile_ns = cursor_u64(in);
    entry->kind = take_text(in);
    return ours && !in->failed && entry->part_count <= ENTRY_MAX_PARTS;
}

static bool parse(struct entry *entry, struct digest key)
{
    struct cursor in = {.rest = entry->memory};
    if (!take_head(&in, entry, entry->memory.size, key))
        return false;
    entry->compiler = take_text(&in);
    entry->label = take_text(&in);
    for (size_t i = 0; i < entry->part_count; i++) {
        entry->parts[i].name = take_text(&in);
        uint64_t size = cursor_u64(&in);
        cursor_take(&in, padding_to(entry->memory.size - in.rest.size, ENTRY_PART_ALIGNMENT));
        entry->parts[i].bytes = strip_nul(&in, cursor_take(&in, size + 1));
    }
    return !in.failed && in.rest.size == 0;
}

static struct digest checksum_of(struct view file)
{
    return digest_of(view_of(file.data + CHECKED_OFFSET, file.size - CHECKED_OFFSET));
}

bool entry_encode(struct entry *encoded, const struct entry *entry, struct digest key)
{
    struct writer measure = {0};
    put_entry(&measure, entry, key);
    struct entry result;
    struct writer out = {.data = entry_allocate(&result, measure.size), .final_size = measure.size};
    if (out.data) {
        put_entry(&out, entry, key);
        struct digest checksum = checksum_of(result.memory);
        memcpy(out.data + MAGIC_BYTES, checksum.bytes, sizeof(checksum.bytes));
        parse(&result, key);
    }
    *encoded = result;
    return out.data != NULL;
}

bool entry_copy(struct entry *copy, const struct entry *entry)
{
    return entry_encode(copy, entry, (struct digest){0});
}

static bool has_checksum(const struct entry *entry, struct digest checksum)
{
    return memcmp(entry->memory.data + MAGIC_BYTES, checksum.bytes, sizeof(checksum.bytes)) == 0;
}

bool entry_decode(struct entry *entry, struct digest key)
{
    return parse(entry, key) && has_checksum(entry, checksum_of(entry->memory));
}

struct reader {
    int fd;
    uint64_t offset;
    uint8_t *memory;
    size_t size, done;
    enum reason failure;
};

/* Reads the next piece, and gives the part of it that the checksum covers. */
static struct view read_piece(void *context)
{
    struct reader *in = context;
    size_t start = in->done;
    size_t size = in->size - start < READ_PIECE_BYTES ? in->size - start : READ_PIECE_BYTES;
    if (!file_read_at(in->fd, in->memory + start, size, in->offset + start)) {
        in->failure = errno == ENODATA ? REASON_CORRUPT_ENTRY : REASON_STORE_UNREADABLE;
        return (struct view){0};
    }
    in->done += size;
    size_t first = start ? start : CHECKED_OFFSET;
    return view_of(in->memory + first, in->done - first);
}

/* A damaged size must not cost gigabytes of memory, so a large one must match the head. */
static bool is_plausible(struct digest key, int fd, uint64_t offset, size_t size_bytes)
{
    uint8_t head[ENTRY_HEAD_BYTES];
    if (size_bytes < UNCHECKED_SIZE_BYTES)
        return size_bytes > CHECKED_OFFSET;
    return file_read_at(fd, head, sizeof(head), offset) &&
           entry_peek(view_of(head, sizeof(head)), size_bytes, key).kind;
}

enum reason entry_read(struct entry *entry, struct digest key, int fd, uint64_t offset,
                       size_t size_bytes)
{
    *entry = (struct entry){0};
    if (!is_plausible(key, fd, offset, size_bytes))
        return REASON_CORRUPT_ENTRY;
    struct reader in = {fd, offset, entry_allocate(entry, size_bytes), .size = size_bytes};
    if (!in.memory)
        return REASON_OUT_OF_MEMORY;
    struct digest checksum = digest_of_pieces(read_piece, &in, size_bytes);
    if (!in.failure && parse(entry, key) && has_checksum(entry, checksum))
        return REASON_NONE;
    entry_release(entry);
    return in.failure ? in.failure : REASON_CORRUPT_ENTRY;
}

struct entry entry_peek(struct view head, uint64_t file_bytes, struct digest key)
{
    struct cursor in = {.rest = head};
    struct entry entry = {0};
    if (!take_head(&in, &entry, file_bytes, key))
        return (struct entry){0};
    entry.part_count = 0;
    entry.compiler = take_text(&in);
    entry.label = take_text(&in);
    return entry;
}
