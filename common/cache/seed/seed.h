/* A seed is one immutable file of entries. A look-up makes a few small reads whatever its size,
 * and takes no lock and no mapping. Integers are little-endian.
 *
 *   "JITLENSS", the version in 64 bits
 *   entries   signed, see signed_entry.h
 *   table     a hash table; a slot has a key, and its entry's offset and size in 64 bits each
 *   footer    the table's offset and slot count in 64 bits each, its XXH3-128, "JITLENSS"
 *
 * A key's first 64 bits, modulo the slot count, give its slot; if that is taken, the next free one
 * does. A free slot has size 0, and over half of them are free. */
#pragma once

#include "common/cache/entry/signed_entry.h"

#include <stdio.h>

struct seed_slot {
    struct digest key;
    uint64_t offset;
    uint64_t size_bytes;
};

struct seed_footer {
    uint64_t table_offset;
    uint64_t slot_count;
    struct digest table_checksum;
    char magic[8];
};

/* Open for the length of one operation. */
struct seed {
    int fd;
    struct seed_footer footer;
};

/* A failure leaves nothing to close. REASON_SEED_UNREADABLE comes with errno. */
enum reason seed_open(struct seed *seed, const char *path);
void seed_close(struct seed *seed);

/* REASON_NOT_CACHED if the seed has no such entry. */
enum reason seed_find(const struct seed *seed, struct digest key, struct seed_slot *slot);

/* As signed_entry_read, with a seed's reasons. */
enum reason seed_read(const struct seed *seed, const struct seed_slot *slot,
                      const struct mac_key *mac_key, struct entry *entry);

/* The slots that are in use, in the order of the file; the caller frees them. A damaged table gives
 * REASON_CORRUPT_SEED, and still its slots. */
enum reason seed_list(const struct seed *seed, struct seed_slot **slots, size_t *count);

/* Start with {.stream, .mac_key}. The stream need not seek, and keeps its own errors. */
struct seed_writer {
    FILE *stream;
    const struct mac_key *mac_key;
    uint64_t size_bytes;
    struct seed_slot *slots;
    size_t count;
};

/* Add each key once. False when memory runs out. */
bool seed_writer_add(struct seed_writer *writer, struct digest key, const struct entry *entry);

/* Writes the end of the file. False when memory runs out. */
bool seed_writer_finish(struct seed_writer *writer);
void seed_writer_release(struct seed_writer *writer);
