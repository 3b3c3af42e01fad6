/* The hash itself, compiled once for each instruction set by the file that includes this. */
#pragma once

#include "common/base/digest.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

struct digest digest_with_avx2(struct view bytes);
struct digest digest_with_avx512(struct view bytes);
struct digest digest_pieces_with_avx2(digest_source *next, void *context);
struct digest digest_pieces_with_avx512(digest_source *next, void *context);

static inline struct digest digest_from_xxh3(XXH128_hash_t hash)
{
    XXH128_canonical_t canonical;
    XXH128_canonicalFromHash(&canonical, hash);
    struct digest digest;
    memcpy(digest.bytes, canonical.digest, sizeof(digest.bytes));
    return digest;
}

static inline struct digest digest_xxh3(struct view bytes)
{
    return digest_from_xxh3(XXH3_128bits(bytes.data, bytes.size));
}

static inline struct digest digest_xxh3_pieces(digest_source *next, void *context)
{
    XXH3_state_t state;
    XXH3_128bits_reset(&state);
    for (struct view piece = next(context); piece.size; piece = next(context))
        XXH3_128bits_update(&state, piece.data, piece.size);
    return digest_from_xxh3(XXH3_128bits_digest(&state));
}
