/* A note is a small entry for this machine's own bookkeeping. Notes are left out of the statistics,
 * and never reach a seed or the remote. */
#pragma once

#include "common/cache/local/store.h"

#include <stdio.h>

/* Returns the note's bytes, or an empty view. They point into *entry, which the caller releases. */
static inline struct view note_read(struct store *store, struct digest key, struct entry *entry)
{
    store_get(store, key, entry);
    return entry_part(entry, "data");
}

/* Adds or replaces a note, if the store can be written. `subject` is one short word. */
static inline void note_write(struct store *store, struct digest key, const char *subject,
                              struct view bytes)
{
    char kind[STORE_KIND_BYTES];
    snprintf(kind, sizeof(kind), STORE_AUX_PREFIX "%s", subject);
    struct entry entry = {.kind = kind, .compiler = "", .label = ""};
    entry_add_part(&entry, "data", bytes);
    store_put(store, key, &entry);
}
