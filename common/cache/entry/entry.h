/* One cached result: named parts, and what is known of how they were made. */
#pragma once

#include "common/base/view.h"

enum {
    ENTRY_MAX_PARTS = 16,
    ENTRY_PART_ALIGNMENT = 64
};

struct entry_part {
    const char *name;
    struct view bytes;
};

/* To store an entry, fill one with borrowed pointers and leave `memory` empty. An entry that was
 * read owns its memory; each part is then aligned and followed by a NUL. */
struct entry {
    const char *kind;     /* Such as "ptx". */
    const char *compiler; /* For people: which compiler made it. */
    const char *label;    /* For people: what was compiled. */
    uint64_t compile_ns;  /* How long making it took. */
    struct entry_part parts[ENTRY_MAX_PARTS];
    size_t part_count;
    struct view memory;
};

/* Borrows both. The caller stays within ENTRY_MAX_PARTS. */
void entry_add_part(struct entry *entry, const char *name, struct view bytes);

/* A part that is absent has NULL data. */
struct view entry_part(const struct entry *entry, const char *name);

/* Gives a zeroed *entry `size_bytes` of aligned memory, for the caller to fill. NULL on failure. */
uint8_t *entry_allocate(struct entry *entry, size_t size_bytes);

/* Makes *copy an owning entry, as if `entry` had been stored and read. False without memory. */
bool entry_copy(struct entry *copy, const struct entry *entry);

/* Safe on a zeroed or borrowing entry. */
void entry_release(struct entry *entry);
