#include "common/base/intern.h"

#include "common/base/array.h"
#include "common/base/digest.h"

#include <stdlib.h>

enum {
    FIRST_SLOT_COUNT = 64
};

struct intern_slot {
    uint32_t hash;
    uint32_t number; /* 0 while the slot is free. */
};

static uint32_t hash_of(struct view text)
{
    struct digest digest = digest_of(text);
    return (uint32_t)view_integer(digest_view(&digest), 0, sizeof(uint32_t));
}

static struct view stored(const struct intern *table, uint32_t number)
{
    size_t start = table->starts[number - 1];
    size_t end = number < table->count ? table->starts[number] : table->bytes.size;
    return view_of(table->bytes.data + start, end - start - 1);
}

/* The slot that holds `text`, or else the free one where it belongs. */
static struct intern_slot *probe(const struct intern *table, struct view text, uint32_t hash)
{
    for (size_t i = hash;; i++) {
        struct intern_slot *slot = &table->slots[i & (table->slot_count - 1)];
        if (!slot->number || (slot->hash == hash && view_equal(stored(table, slot->number), text)))
            return slot;
    }
}

static bool grow(struct intern *table)
{
    size_t count = table->slot_count ? table->slot_count * 2 : FIRST_SLOT_COUNT;
    struct intern_slot *slots = calloc(count, sizeof(*slots));
    if (!slots)
        return false;
    for (size_t old = 0; old < table->slot_count; old++) {
        if (!table->slots[old].number)
            continue;
        size_t i = table->slots[old].hash;
        while (slots[i & (count - 1)].number)
            i++;
        slots[i & (count - 1)] = table->slots[old];
    }
    free(table->slots);
    table->slots = slots;
    table->slot_count = count;
    return true;
}

static bool append(struct intern *table, struct view text)
{
    if (table->count == UINT32_MAX || !buffer_reserve(&table->bytes, text.size + 1))
        return false;
    size_t *start = ARRAY_PUSH(table->starts, table->count);
    if (!start)
        return false;
    *start = table->bytes.size;
    buffer_add(&table->bytes, text);
    buffer_add(&table->bytes, view_of("", 1));
    return true;
}

uint32_t intern_add(struct intern *table, struct view text)
{
    if (table->count * 2 < table->slot_count || grow(table)) {
        uint32_t hash = hash_of(text);
        struct intern_slot *slot = probe(table, text, hash);
        if (!slot->number && append(table, text))
            *slot = (struct intern_slot){hash, (uint32_t)table->count};
        if (slot->number)
            return slot->number;
    }
    table->failed = true;
    return 0;
}

uint32_t intern_find(const struct intern *table, struct view text)
{
    return table->count ? probe(table, text, hash_of(text))->number : 0;
}

const char *intern_text(const struct intern *table, uint32_t number)
{
    return number ? (const char *)stored(table, number).data : NULL;
}

void intern_release(struct intern *table)
{
    buffer_release(&table->bytes);
    free(table->starts);
    free(table->slots);
    *table = (struct intern){0};
}
