/* A table of rows of one type, in the order of their first use, each found by a key of any bytes. A
 * zeroed table is empty. */
#pragma once

#include "common/base/intern.h"

struct keyed_rows {
    struct intern keys;
    void *rows;
    size_t count;
};

/* The row for `key`, zeroed if it is new. Valid until the next row is added. */
void *keyed_rows_get(struct keyed_rows *table, struct view key, size_t row_bytes);

/* The same for a key that is a variable. Its bytes are compared, so it must have no padding. */
#define KEYED_ROW(table, key, type) \
    ((type *)keyed_rows_get(table, view_of(&(key), sizeof(key)), sizeof(type)))

void keyed_rows_release(struct keyed_rows *table);
