/* Rows of one type, found by a key of any bytes. A zeroed table is empty. */
#pragma once

#include "tools/report/reading.h"

struct keyed_rows {
    struct intern keys;
    void *rows;
    size_t count;
};

/* The row for `key`, zeroed if it is new, and valid until the next call. NULL, with the reading
 * told, when memory runs out. */
void *keyed_rows_get(struct keyed_rows *table, struct view key, size_t row_bytes,
                     struct reading *reading);
void keyed_rows_release(struct keyed_rows *table);
