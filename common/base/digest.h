/* XXH3-128, for keys and checksums. */
#pragma once

#include "common/base/view.h"

struct digest {
    uint8_t bytes[16];
};

struct digest_text {
    char text[33];
};

struct digest digest_of(struct view bytes);

/* Lower-case hexadecimal. */
struct digest_text digest_to_text(struct digest digest);
bool digest_from_text(struct view text, struct digest *digest);

static inline struct view digest_view(const struct digest *digest)
{
    return view_of(digest->bytes, sizeof(digest->bytes));
}

static inline bool digest_equal(struct digest a, struct digest b)
{
    return view_equal(digest_view(&a), digest_view(&b));
}

static inline struct digest cursor_digest(struct cursor *cursor)
{
    struct digest digest = {{0}};
    struct view bytes = cursor_take(cursor, sizeof(digest.bytes));
    if (!cursor->failed)
        memcpy(digest.bytes, bytes.data, sizeof(digest.bytes));
    return digest;
}
