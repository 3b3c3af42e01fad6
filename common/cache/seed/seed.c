#include "common/cache/seed/seed.h"

#include "common/base/array.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

enum {
    SEED_VERSION = 1,
    SLOTS_PER_READ = 16
};

struct header {
    char magic[8];
    uint64_t version;
};

static const struct header HEADER = {{'J', 'I', 'T', 'L', 'E', 'N', 'S', 'S'}, SEED_VERSION};

_Static_assert(sizeof(struct seed_slot) == 32 && sizeof(struct seed_footer) == 40, "the format");

static uint64_t first_slot(struct digest key, uint64_t slot_count)
{
    return view_integer(digest_view(&key), 0, 8) % slot_count;
}

static enum reason read_failure(void)
{
    return errno == ENODATA ? REASON_CORRUPT_SEED : REASON_SEED_UNREADABLE;
}

static enum reason check_header(int fd)
{
    struct header header;
    if (!file_read_at(fd, &header, sizeof(header), 0))
        return errno == ENODATA ? REASON_NOT_A_SEED : REASON_SEED_UNREADABLE;
    if (memcmp(header.magic, HEADER.magic, sizeof(header.magic)) != 0)
        return REASON_NOT_A_SEED;
    return header.version == SEED_VERSION ? REASON_NONE : REASON_SEED_VERSION;
}

static enum reason read_footer(int fd, uint64_t file_bytes, struct seed_footer *footer)
{
    if (file_bytes < sizeof(HEADER) + sizeof(*footer))
        return REASON_CORRUPT_SEED;
    uint64_t table_end = file_bytes - sizeof(*footer);
    if (!file_read_at(fd, footer, sizeof(*footer), table_end))
        return read_failure();
    bool fits = memcmp(footer->magic, HEADER.magic, sizeof(footer->magic)) == 0 &&
                footer->slot_count > 0 &&
                footer->slot_count <= table_end / sizeof(struct seed_slot) &&
                footer->table_offset == table_end - footer->slot_count * sizeof(struct seed_slot);
    return fits ? REASON_NONE : REASON_CORRUPT_SEED;
}

enum reason seed_open(struct seed *seed, const char *path)
{
    struct stat status;
    *seed = (struct seed){.fd = file_open(path, O_RDONLY | O_NONBLOCK)};
    enum reason reason = REASON_SEED_UNREADABLE;
    if (seed->fd >= 0 && fstat(seed->fd, &status) == 0) {
        reason = S_ISREG(status.st_mode) ? check_header(seed->fd) : REASON_NOT_A_SEED;
        if (!reason)
            reason = read_footer(seed->fd, (uint64_t)status.st_size, &seed->footer);
    }
    if (reason)
        seed_close(seed);
    return reason;
}

void seed_close(struct seed *seed)
{
    file_close(seed->fd);
    seed->fd = -1;
}

static bool read_slots(const struct seed *seed, uint64_t first, size_t count,
                       struct seed_slot *slots)
{
    return file_read_at(seed->fd, slots, count * sizeof(*slots),
                        seed->footer.table_offset + first * sizeof(*slots));
}

enum reason seed_find(const struct seed *seed, struct digest key, struct seed_slot *slot)
{
    uint64_t slot_count = seed->footer.slot_count;
    uint64_t next = first_slot(key, slot_count);
    for (uint64_t seen = 0; seen < slot_count;) {
        struct seed_slot slots[SLOTS_PER_READ];
        size_t count = slot_count - next < SLOTS_PER_READ ? slot_count - next : SLOTS_PER_READ;
        if (!read_slots(seed, next, count, slots))
            return read_failure();
        for (size_t i = 0; i < count; i++) {
            *slot = slots[i];
            if (slot->size_bytes == 0)
                return REASON_NOT_CACHED;
            if (digest_equal(slot->key, key))
                return REASON_NONE;
        }
        seen += count;
        next = (next + count) % slot_count;
    }
    return REASON_CORRUPT_SEED;
}

enum reason seed_read(const struct seed *seed, const struct seed_slot *slot,
                      const struct mac_key *mac_key, struct entry *entry)
{
    *entry = (struct entry){0};
    uint64_t end = seed->footer.table_offset;
    if (slot->offset > end || slot->size_bytes > end - slot->offset)
        return REASON_CORRUPT_SEED;
    struct file_range range = {seed->fd, slot->offset, slot->size_bytes};
    enum reason reason = signed_entry_read(range, slot->key, mac_key, entry);
    if (reason == REASON_STORE_UNREADABLE)
        return REASON_SEED_UNREADABLE;
    return reason == REASON_CORRUPT_ENTRY ? REASON_CORRUPT_SEED : reason;
}

static int compare_offsets(const void *a, const void *b)
{
    uint64_t first = ((const struct seed_slot *)a)->offset;
    uint64_t second = ((const struct seed_slot *)b)->offset;
    return (first > second) - (first < second);
}

enum reason seed_list(const struct seed *seed, struct seed_slot **slots, size_t *count)
{
    size_t slot_count = seed->footer.slot_count;
    struct seed_slot *table = calloc(slot_count, sizeof(*table));
    *slots = table;
    *count = 0;
    if (!table)
        return REASON_OUT_OF_MEMORY;
    if (!read_slots(seed, 0, slot_count, table))
        return read_failure();
    struct digest checksum = digest_of(view_of(table, slot_count * sizeof(*table)));
    for (size_t i = 0; i < slot_count; i++)
        if (table[i].size_bytes)
            table[(*count)++] = table[i];
    qsort(table, *count, sizeof(*table), compare_offsets);
    return digest_equal(checksum, seed->footer.table_checksum) ? REASON_NONE : REASON_CORRUPT_SEED;
}

/* Gives the offset of the bytes. */
static uint64_t emit(struct seed_writer *writer, struct view bytes)
{
    if (writer->size_bytes == 0) {
        fwrite(&HEADER, sizeof(HEADER), 1, writer->stream);
        writer->size_bytes = sizeof(HEADER);
    }
    fwrite(bytes.data, 1, bytes.size, writer->stream);
    writer->size_bytes += bytes.size;
    return writer->size_bytes - bytes.size;
}

bool seed_writer_add(struct seed_writer *writer, struct digest key, const struct entry *entry)
{
    struct buffer signed_entry = {0};
    struct seed_slot *slot = signed_entry_pack(entry, key, writer->mac_key, &signed_entry)
                                 ? ARRAY_PUSH(writer->slots, writer->count)
                                 : NULL;
    if (slot)
        *slot =
            (struct seed_slot){key, emit(writer, buffer_view(&signed_entry)), signed_entry.size};
    buffer_release(&signed_entry);
    return slot != NULL;
}

bool seed_writer_finish(struct seed_writer *writer)
{
    struct seed_footer footer = {.slot_count = 2 * writer->count + 1};
    struct seed_slot *table = calloc(footer.slot_count, sizeof(*table));
    if (!table)
        return false;
    for (size_t i = 0; i < writer->count; i++) {
        uint64_t place = first_slot(writer->slots[i].key, footer.slot_count);
        while (table[place].size_bytes)
            place = (place + 1) % footer.slot_count;
        table[place] = writer->slots[i];
    }
    struct view bytes = view_of(table, footer.slot_count * sizeof(*table));
    footer.table_checksum = digest_of(bytes);
    footer.table_offset = emit(writer, bytes);
    memcpy(footer.magic, HEADER.magic, sizeof(footer.magic));
    emit(writer, view_of(&footer, sizeof(footer)));
    free(table);
    return true;
}

void seed_writer_release(struct seed_writer *writer)
{
    free(writer->slots);
    writer->slots = NULL;
}
