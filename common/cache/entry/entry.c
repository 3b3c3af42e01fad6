#include "common/cache/entry/entry.h"

#include "common/base/pages.h"

#include <stdlib.h>

enum {
    MAPPED_FROM_BYTES = 128 * 1024,
    HUGE_FROM_BYTES = 1024 * 1024,
    HUGE_PAGE_BYTES = 2 * 1024 * 1024
};

void entry_add_part(struct entry *entry, const char *name, struct view bytes)
{
    entry->parts[entry->part_count++] = (struct entry_part){name, bytes};
}

struct view entry_part(const struct entry *entry, const char *name)
{
    for (size_t i = 0; i < entry->part_count; i++)
        if (strcmp(entry->parts[i].name, name) == 0)
            return entry->parts[i].bytes;
    return (struct view){0};
}

/* Whole huge pages, unless the last one would be more than half empty. */
static size_t mapped_size(size_t size_bytes)
{
    size_t spare = padding_to(size_bytes, HUGE_PAGE_BYTES);
    return spare <= HUGE_FROM_BYTES ? size_bytes + spare : size_bytes;
}

static uint8_t *map_private(size_t size_bytes, int flags)
{
    void *memory =
        mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

/* Without huge pages, page faults would cost more than reading and hashing a large entry. */
static uint8_t *map_huge(size_t size_bytes)
{
    size_t reserved = size_bytes + padding_to(size_bytes, HUGE_PAGE_BYTES) + HUGE_PAGE_BYTES;
    uint8_t *start = map_private(reserved, 0);
    if (!start)
        return NULL;
    size_t before = padding_to((uintptr_t)start, HUGE_PAGE_BYTES);
    size_t end = before + size_bytes + padding_to(size_bytes, (size_t)getpagesize());
    if (before)
        munmap(start, before);
    munmap(start + end, reserved - end);
    madvise(start + before, size_bytes, MADV_HUGEPAGE);
    pages_prefault(start + before, size_bytes);
    return start + before;
}

uint8_t *entry_allocate(struct entry *entry, size_t size_bytes)
{
    void *memory = NULL;
    if (size_bytes >= HUGE_FROM_BYTES)
        memory = map_huge(mapped_size(size_bytes));
    else if (size_bytes >= MAPPED_FROM_BYTES)
        memory = map_private(size_bytes, MAP_POPULATE);
    else if (posix_memalign(&memory, ENTRY_PART_ALIGNMENT, size_bytes) != 0)
        memory = NULL;
    *entry = (struct entry){.memory = view_of(memory, memory ? size_bytes : 0)};
    return memory;
}

void entry_release(struct entry *entry)
{
    if (entry->memory.size >= MAPPED_FROM_BYTES)
        munmap((void *)entry->memory.data, mapped_size(entry->memory.size));
    else
        free((void *)entry->memory.data);
    *entry = (struct entry){0};
}
