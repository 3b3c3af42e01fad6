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

/* Gives the next bytes, or none at the end. */
typedef struct view digest_source(void *context);

/* The digest of all the pieces that `next` gives, about `expected_bytes` in total. Hashing each
 * piece right after it is read saves a second pass through memory. */
struct digest digest_of_pieces(digest_source *next, void *context, size_t expected_bytes);

/* The digest of the first `size_bytes` of an open file, whose offset stays as it is. It allocates
 * nothing. False if they cannot be read. */
bool digest_of_file(int fd, uint64_t size_bytes, struct digest *digest);

/* The digest of `text` up to its first NUL. It shortens *text to that, and reads no further. */
struct digest digest_of_string(struct view *text);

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
