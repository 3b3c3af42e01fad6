/* The hash itself, compiled once for each instruction set by the file that includes this. */
#pragma once

#include "common/base/digest.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

struct digest digest_with_avx2(struct view bytes);
struct digest digest_with_avx512(struct view bytes);

static inline struct digest digest_xxh3(struct view bytes)
{
    XXH128_canonical_t canonical;
    XXH128_canonicalFromHash(&canonical, XXH3_128bits(bytes.data, bytes.size));
    struct digest digest;
    memcpy(digest.bytes, canonical.digest, sizeof(digest.bytes));
    return digest;
}
